//! Embeds the built workbench, when `BELAY_WORKBENCH_DIR` names its folder.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-env-changed=BELAY_WORKBENCH_DIR");
    let mut table = String::new();
    if let Some(root) = env::var_os("BELAY_WORKBENCH_DIR").filter(|root| !root.is_empty()) {
        let root = PathBuf::from(root);
        if !root.is_absolute() || !root.join("index.html").is_file() {
            println!(
                "cargo::error=BELAY_WORKBENCH_DIR is {root:?}; it must be the absolute path of \
                 the built workbench, a folder with index.html in it"
            );
            return Ok(());
        }
        println!("cargo::rerun-if-changed={}", root.display());
        list_files(&root, "", &mut table)?;
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(out.join("workbench.rs"), format!("&[{table}]"))
}

fn list_files(folder: &Path, prefix: &str, table: &mut String) -> io::Result<()> {
    let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let (path, name) = (entry.path(), format!("{prefix}{}", entry.file_name().display()));
        if path.is_dir() {
            list_files(&path, &format!("{name}/"), table)?;
        } else {
            table.push_str(&format!("({name:?}, include_bytes!({path:?})),\n"));
        }
    }
    Ok(())
}
