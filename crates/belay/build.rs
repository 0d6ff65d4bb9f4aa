//! Links the functions that an ordinary turn runs side by side. `bench/hot_code.py` says why.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=hot-code.ld");
    // Rust brings its own LLD for this target. A linker that the user chose may not read scripts.
    let own_linker = var("TARGET").is_ok_and(|target| target == "x86_64-unknown-linux-gnu")
        && var("RUSTC_LINKER").is_err()
        && var("CARGO_ENCODED_RUSTFLAGS").is_ok_and(|flags| !flags.contains("link"));
    if own_linker && var("PROFILE").is_ok_and(|profile| profile == "release") {
        println!("cargo::rustc-link-arg-bins=-T{}/hot-code.ld", env!("CARGO_MANIFEST_DIR"));
    }
}
