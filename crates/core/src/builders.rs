//! Builder methods for settings, in the style of burn's configs.

/// Gives a struct of settings one `with_` method for each listed field.
#[doc(hidden)]
#[macro_export]
macro_rules! builders {
    (new $settings:ty { $($fields:tt)* }) => {
        impl $settings {
            /// The default settings.
            pub fn new() -> Self {
                Self::default()
            }
        }
        $crate::builders!($settings { $($fields)* });
    };
    ($settings:ty { $($method:ident($field:ident: $type:ty),)* }) => {
        impl $settings {
            $(
                #[doc = concat!("The same settings with another `", stringify!($field), "`.")]
                #[must_use]
                pub fn $method(self, $field: $type) -> Self {
                    Self { $field, ..self }
                }
            )*
        }
    };
}
