//! Keeps libwayland from printing on a machine without a desktop.

use std::ffi::{c_char, c_void};

use libloading::Library;

/// libwayland's `wl_log_func_t`: a format and its `va_list`.
type Handler = extern "C" fn(*const c_char, *mut c_void);

/// Mesa's Vulkan layer looks for a Wayland display whenever adapters are listed. Without
/// `XDG_RUNTIME_DIR`, libwayland then prints an error that is of no concern to a computation.
///
/// Setting a variable would silence it too, but is unsound while other threads run.
pub(super) fn silence_if_headless() {
    extern "C" fn discard(_format: *const c_char, _arguments: *mut c_void) {}

    if std::env::var_os("XDG_RUNTIME_DIR").is_some_and(|folder| !folder.is_empty()) {
        return;
    }
    // SAFETY: loading libwayland has no precondition; the driver is about to load it anyway.
    let Ok(library) = (unsafe { Library::new("libwayland-client.so.0") }) else { return };
    // SAFETY: the function has this signature, and only stores the pointer. A `va_list` is passed
    // like a pointer, and `discard` reads neither argument.
    unsafe {
        if let Ok(set) = library.get::<unsafe extern "C" fn(Handler)>(b"wl_log_set_handler_client")
        {
            set(discard);
        }
    }
    // Unloading the library would forget the handler.
    std::mem::forget(library);
}
