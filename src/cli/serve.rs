//! `entrotree serve`.

use std::net::TcpListener;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;

use super::arguments::{WorkerArgs, seconds};
use super::classify::load_model;
use super::network::DeviceArgs;
use super::{Outcome, note, one_line, signals};
use crate::pipeline::serve::{Limits, Operator, Served, serve};

/// Classify graphs over HTTP
#[derive(clap::Args)]
#[command(after_help = "Example: entrotree serve model, and then
  curl --data-binary @data/molecules.jsonl http://127.0.0.1:8080/classify")]
pub struct Serve {
    /// A folder that train wrote. SIGHUP loads it again
    model: PathBuf,
    /// The address to listen on. There is no authentication or TLS, so put a proxy before any but loopback
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8080")]
    listen: String,
    #[command(flatten)]
    workers: WorkerArgs,
    /// The largest request [default: 16 MiB]
    #[arg(long, value_name = "N", default_value_t = 16 << 20, hide_default_value = true, help_heading = "Limits")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1 << 30))]
    max_body_bytes: u32,
    /// The requests that may wait for the workers, beyond which the answer is 503 [default: 64 MiB]
    #[arg(long, value_name = "N", default_value_t = 64 << 20, hide_default_value = true, help_heading = "Limits")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    max_queue_bytes: u32,
    /// The most nodes and edges, together, of one graph
    #[arg(long, value_name = "N", default_value_t = 500_000, help_heading = "Limits")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    max_graph_size: u32,
    /// How long a client may take to send its headers, to send its body, or to read on
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds, help_heading = "Limits")]
    request_timeout: Duration,
    #[command(flatten)]
    device: DeviceArgs,
}

/// Listens on `address`, and says where, since port 0 leaves that to the system.
pub fn listen(address: &str, what: &str) -> anyhow::Result<TcpListener> {
    let listener = TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"))?;
    note(format_args!("{what} on http://{}", listener.local_addr()?));
    Ok(listener)
}

/// Runs the server by signals.
struct Signalled<'a, H> {
    options: &'a Serve,
    has_hung_up: H,
}

impl<H: Fn() -> bool + Sync> Operator for Signalled<'_, H> {
    fn wants_stop(&self) -> bool {
        signals::has_come()
    }

    fn reload(&self) -> Option<Result<Served, String>> {
        (self.has_hung_up)().then(|| self.options.load().map_err(|error| format!("{error:#}")))
    }

    fn reloaded(&self, outcome: Result<&str, &str>) {
        match outcome {
            Ok(id) => note(format_args!("Reloaded: the model is {id}")),
            Err(cause) => note(one_line(format_args!("warning: the old model goes on answering: {cause}"))),
        }
    }
}

impl Serve {
    fn load(&self) -> anyhow::Result<Served> {
        let (model, id) = load_model(&self.model, self.device)?;
        Ok(Served { model, id })
    }

    pub fn run(self) -> anyhow::Result<Outcome> {
        let operator = Signalled { options: &self, has_hung_up: signals::hangups() };
        let served = self.load()?;
        let limits = Limits {
            body_bytes: self.max_body_bytes as usize,
            queue_bytes: self.max_queue_bytes as usize,
            graph_size: self.max_graph_size as usize,
            request_time: self.request_timeout,
        };
        signals::catch();
        serve(listen(&self.listen, "Listening")?, served, self.workers.count(), limits, &operator)?;
        Ok(Outcome::Done)
    }
}
