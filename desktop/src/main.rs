//! The desktop host: a window, and a relay between its page and `belay serve --stdio`.

mod engine;
mod login_path;

use tauri::State;
use tauri::ipc::Channel;
use tauri_plugin_log::{Target, TargetKind};

use engine::Engine;

const LOG_FILE_BYTES: u128 = 1 << 20;

/// Sends the engine's lines to `page`, and then null if the engine ends. Starts it unless it runs.
#[tauri::command(async)]
fn connect(engine: State<Engine>, page: Channel<Option<String>>) -> Result<(), String> {
    engine.connect(page).inspect_err(|error| log::error!("{error}"))
}

#[tauri::command(async)]
fn send(engine: State<Engine>, line: String) -> Result<(), String> {
    engine.send(&line).map_err(|error| format!("belay has stopped: {error}"))
}

fn main() -> tauri::Result<()> {
    let log = tauri_plugin_log::Builder::new()
        .targets([Target::new(TargetKind::LogDir { file_name: None })])
        .level(log::LevelFilter::Info)
        .max_file_size(LOG_FILE_BYTES);
    // The window has no way back from another page, which a link's context menu would open in it.
    let stay = tauri::plugin::Builder::<_, ()>::new("stay")
        .on_navigation(|_, url| url.scheme() == "tauri");
    tauri::Builder::default()
        .plugin(stay.build())
        .plugin(log.build())
        .plugin(tauri_plugin_dialog::init())
        .plugin(tauri_plugin_notification::init())
        .plugin(tauri_plugin_opener::init())
        .manage(Engine::default())
        .invoke_handler(tauri::generate_handler![connect, send])
        .run(tauri::generate_context!())
}
