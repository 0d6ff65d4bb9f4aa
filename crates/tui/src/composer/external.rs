use std::io::{self, Write};

/// Lets the user change `draft` in their editor.
pub async fn edit(draft: &str) -> io::Result<String> {
    let named = |variable| std::env::var(variable).ok().filter(|editor| !editor.is_empty());
    let editor = named("VISUAL").or_else(|| named("EDITOR")).unwrap_or_else(|| "vi".into());
    let mut file = tempfile::Builder::new().prefix("belay-prompt-").suffix(".md").tempfile()?;
    file.write_all(draft.as_bytes())?;
    // Through a shell, since the variable may hold arguments.
    let mut shell = tokio::process::Command::new("sh");
    let status =
        shell.args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(file.path()).status().await?;
    if !status.success() {
        return Err(io::Error::other(format!(
            "`{editor}` ended with {status}; check $VISUAL and $EDITOR"
        )));
    }
    let text = String::from_utf8_lossy(&std::fs::read(file.path())?).replace("\r\n", "\n");
    Ok(text.trim_start_matches('\u{feff}').trim_end().to_owned())
}
