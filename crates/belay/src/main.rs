//! The `belay` command: a client of the protocol, with no behaviour of its own.

mod args;
mod commands;
mod eval;
mod failure;
mod input;
mod output;
mod run;
mod service;
mod signals;
mod turn;
mod words;

use args::Cli;
use failure::{Exit, Failure};

fn main() {
    belay_exec::supervisor_main();
    let runtime = match tokio::runtime::Builder::new_current_thread().enable_all().build() {
        Ok(runtime) => runtime,
        Err(cause) => {
            eprintln!("belay: cannot start: {cause}");
            Exit::Failed.now()
        }
    };
    // Dropping the runtime would wait for any read of stdin that is still blocked.
    runtime.block_on(execute()).now()
}

async fn execute() -> Exit {
    signals::survive_file_size_limit();
    let ended = match Cli::read() {
        Ok(cli) => commands::execute(cli).await,
        Err(error) => {
            let _ = error.print();
            if !error.use_stderr() {
                return Exit::Completed;
            }
            if args::has_word("run") && args::has_word("--json") {
                run::report_failure(None, &Failure::usage(error.render().to_string().trim())).await;
            }
            return Exit::Usage;
        }
    };
    match ended {
        Ok(exit) => exit,
        Err(failure) => {
            output::note(format!("belay: {}", failure.message)).await;
            failure.exit
        }
    }
}
