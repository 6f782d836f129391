//! Small files that unpack to more than the limits, or than the memory, allow.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;

use crate::support::*;

/// A machine that has no block of over 256 MiB to give.
struct Small;

#[allow(unsafe_code, reason = "an allocator cannot be written without it")]
// SAFETY: every call fails, as it may, or goes unchanged to the system's allocator.
unsafe impl GlobalAlloc for Small {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() > 256 << 20 {
            return std::ptr::null_mut();
        }
        // SAFETY: the caller keeps `alloc`'s contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps `dealloc`'s contract.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Small = Small;

/// The start of a compressed MAT file with a matrix of bytes in two columns.
fn mat(rows: u32) -> Vec<u8> {
    let (flags, shape, name) = ([6, 8, 9, 0], [5, 8, rows, 2], [0x1_0001, u32::from(b'x')]);
    let words = [&[14, 48 + 2 * rows][..], &flags, &shape, &name, &[2, 2 * rows]].concat();
    let mut packed = ZlibEncoder::new(Vec::new(), Compression::default());
    words.iter().for_each(|word| packed.write_all(&word.to_le_bytes()).unwrap());
    let packed = packed.finish().unwrap();
    let header = format!("{:124}\0\x01IM", "MATLAB 5.0 MAT-file");
    let tag = [15, packed.len() as u32].map(u32::to_le_bytes).concat();
    [header.as_bytes(), &tag, &packed].concat()
}

#[test]
fn too_many_rows_are_refused_from_the_metadata() {
    // None of the arrays has the values that it announces, so only its header can have been read.
    let array = npy("|i1", "(70000000, 2)", &[]);
    let parquet = include_bytes!("fixtures/over_the_limit.parquet").to_vec();
    for bytes in [zipped(&[("x.npy", &array)]), array, mat(70_000_000), parquet] {
        assert_has(refusal(second_column(bytes, None)), &["limit of 67108864 rows"]);
    }
}

#[test]
fn a_table_that_the_memory_cannot_hold_is_an_error() {
    let array = npy("|i1", "(5000000, 2)", &vec![0; 10_000_000]);
    let parquet = include_bytes!("fixtures/within_the_limit.parquet").to_vec();
    for bytes in [array, parquet] {
        assert_has(refusal(second_column(bytes, None)), &["limit of the memory", "MB"]);
    }
}

#[test]
fn a_stack_of_too_many_runs_is_refused() {
    let array = npy("|i1", "(1100000, 2, 2)", &vec![0; 4_400_000]);
    assert_has(refusal(second_column(array, None)), &["limit of 1048576 runs"]);
}
