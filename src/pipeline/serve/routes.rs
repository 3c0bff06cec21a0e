//! `POST /classify`: takes in a body within the limits, and sends it through the flow a few pieces at a time.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::Router;
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::State;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use http_body_util::BodyExt;
use serde_json::json;
use serde_json::value::RawValue;
use tokio::sync::{Semaphore, oneshot};

use super::classifier::{Answer, Lanes, Reply};
use super::{Limits, Metrics};
use crate::source::Piece;
use crate::sync::lock;

/// A body up to this size may always arrive, so that large, slow ones cannot keep it out.
const SMALL_BODY: usize = 64 << 10;

/// What a request counts for in the queue beside its body.
const REQUEST_BYTES: usize = 1 << 10;

/// A body may have a graph for this many bytes of its limit, which bounds the size of the answer.
const BYTES_A_GRAPH: usize = 64;

/// A request of one piece is small if it has at most this many lines.
const SMALL_LINES: usize = 64;

/// The lanes of the model that is being served.
pub(super) type Current = Arc<Mutex<Arc<Lanes>>>;

struct Service {
    lanes: Current,
    workers: usize,
    limits: Limits,
    /// Permits are bytes.
    arriving: Semaphore,
    /// For large requests and for small ones, so that the former cannot keep the latter out.
    queued: Arc<Semaphore>,
    queued_small: Arc<Semaphore>,
    metrics: Arc<Metrics>,
}

struct Refusal(StatusCode, String);

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let body = format!("{}\n", json!({"error": self.1}));
        let mut response = (self.0, [(header::CONTENT_TYPE, "application/json")], body).into_response();
        if self.0 == StatusCode::SERVICE_UNAVAILABLE {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from(1));
        }
        response
    }
}

fn overloaded<E>(_: E) -> Refusal {
    Refusal(StatusCode::SERVICE_UNAVAILABLE, "the queue is full: try again shortly".into())
}

fn failed<E>(_: E) -> Refusal {
    Refusal(StatusCode::INTERNAL_SERVER_ERROR, "the classifier has failed, and the server is stopping".into())
}

pub(super) fn classifying(lanes: Current, workers: usize, limits: Limits, metrics: Arc<Metrics>) -> Router {
    let arriving = Semaphore::new(limits.queue_bytes.max(limits.body_bytes));
    let [queued, queued_small] = [(); 2].map(|()| Arc::new(Semaphore::new(limits.queue_bytes)));
    let service = Service { lanes, workers, limits, arriving, queued, queued_small, metrics };
    let classify = async |State(service): State<Arc<Service>>, body: Body| {
        let start = Instant::now();
        let response = service.classify(body).await.into_response();
        service.metrics.count_request(response.status().as_str(), start.elapsed());
        service.show_queue();
        response
    };
    Router::new().route("/classify", post(classify)).with_state(Arc::new(service))
}

/// The body as JSON Lines. One object on several lines, an array of objects, and SDF are taken too.
fn as_lines(mut body: Vec<u8>) -> Bytes {
    body.drain(..if body.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 });
    if let Some(lines) = crate::source::sdf_as_lines(&body) {
        return lines.into();
    }
    let text = body.trim_ascii();
    let first_line = &text[..memchr::memchr(b'\n', text).unwrap_or(text.len())];
    let graphs = match text {
        [b'[', ..] => serde_json::from_slice::<Vec<&RawValue>>(text).ok(),
        [b'{', ..] if !first_line.trim_ascii_end().ends_with(b"}") => {
            serde_json::from_slice(text).ok().map(|one| vec![one])
        }
        _ => None,
    };
    if let Some(graphs) = graphs {
        body = graphs.iter().flat_map(|graph| (graph.get().replace('\n', " ") + "\n").into_bytes()).collect();
    }
    body.extend((!body.ends_with(b"\n")).then_some(b'\n'));
    body.into()
}

impl Service {
    fn show_queue(&self) {
        let free = self.queued.available_permits() + self.queued_small.available_permits();
        self.metrics.queued_bytes.set((2 * self.limits.queue_bytes - free) as i64);
    }

    async fn receive(&self, mut body: Body) -> Result<Vec<u8>, Refusal> {
        let (limit, mut text, mut held) =
            (self.limits.body_bytes, Vec::new(), self.arriving.try_acquire_many(0).map_err(overloaded)?);
        let too_large =
            || Refusal(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over the limit of {limit} bytes"));
        if body.size_hint().lower() > limit as u64 {
            return Err(too_large());
        }
        while let Some(frame) = body.frame().await {
            let frame =
                frame.map_err(|error| Refusal(StatusCode::BAD_REQUEST, format!("the body broke off: {error}")))?;
            let data = frame.into_data().unwrap_or_default();
            if text.len() + data.len() > limit {
                return Err(too_large());
            } else if text.len() + data.len() > SMALL_BODY {
                held.merge(self.arriving.try_acquire_many(data.len() as u32).map_err(overloaded)?);
            }
            text.extend_from_slice(&data);
        }
        Ok(text)
    }

    async fn classify(&self, body: Body) -> Result<Response, Refusal> {
        let late = |_| Refusal(StatusCode::REQUEST_TIMEOUT, "the body took too long to arrive".into());
        let body = tokio::time::timeout(self.limits.request_time, self.receive(body)).await.map_err(late)??;
        // An empty queue takes any body that is within the limit.
        let weight = (body.len() + REQUEST_BYTES).min(self.limits.queue_bytes) as u32;
        let is_small = body.len() <= Piece::<Reply>::BYTES && memchr::memchr_iter(b'\n', &body).count() <= SMALL_LINES;
        let room = if is_small { &self.queued_small } else { &self.queued };
        let place = Arc::new(room.clone().try_acquire_many_owned(weight).map_err(overloaded)?);
        self.show_queue();
        let (mut rest, most) = (as_lines(body), (self.limits.body_bytes / BYTES_A_GRAPH).max(1));
        if memchr::memchr_iter(b'\n', &rest).count() > most {
            return Err(Refusal(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over the limit of {most} lines")));
        }

        // One model answers all of a request, though another may be loaded meanwhile.
        let lanes = lock(&self.lanes).clone();
        let queue = if is_small { &lanes.small } else { &lanes.large };
        let (mut first_line, mut first_index, mut under_way, mut all) = (1, 0, VecDeque::new(), Answer::default());
        loop {
            // Enough to keep the workers busy, and few enough that other large requests get their turn.
            while under_way.len() < 4 * self.workers && !rest.is_empty() {
                let start = Piece::<Reply>::BYTES.min(rest.len() - 1);
                let text = rest.split_to(start + memchr::memchr(b'\n', &rest[start..]).expect("lines are whole") + 1);
                let ((to, answer), lines) = (oneshot::channel(), memchr::memchr_iter(b'\n', &text).count() as u64);
                let piece = Piece { text, first_line, first_index, reply: Reply { to, _place: place.clone() } };
                (first_line, first_index) = (first_line + lines, first_index + piece.rows());
                if first_index > piece.first_index {
                    queue.send(piece).map_err(failed)?;
                    under_way.push_back(answer);
                }
            }
            let Some(answer) = under_way.pop_front() else { break };
            let Answer { lines, rejected } = answer.await.map_err(failed)?;
            all.lines.extend(lines);
            all.rejected += rejected;
        }
        let status = match first_index {
            0 => return Err(Refusal(StatusCode::BAD_REQUEST, "the body holds no graph: send JSON Lines".into())),
            graphs if graphs == all.rejected => StatusCode::BAD_REQUEST,
            _ => StatusCode::OK,
        };
        let headers = [
            ("content-type", "application/x-ndjson".to_owned()),
            ("entrotree-rejected", all.rejected.to_string()),
            ("entrotree-model", lanes.model_id.clone()),
        ];
        Ok((status, headers, all.lines).into_response())
    }
}
