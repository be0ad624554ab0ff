//! Reads a mail from an HTTP request, or tells the client what is wrong with it.

use axum::Json;
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use lettre::Message;

use crate::mail::Mail;

/// A reason may quote the request, so it is cut to this length.
const MAX_REASON_CHARS: usize = 300;

/// A request that holds a mail fit to send: as the client gave it, and as it will be sent.
///
/// A body above axum's default limit of 2 MiB gets a 413, a type other than JSON a 415, and any
/// other fault a 400.
pub struct ValidMail(pub Mail, pub Message);

impl<S: Send + Sync> FromRequest<S> for ValidMail {
    type Rejection = (StatusCode, String);

    async fn from_request(request: Request, state: &S) -> Result<Self, Self::Rejection> {
        let Json(draft) = Json::from_request(request, state).await.map_err(|rejection| {
            let status = match rejection.status() {
                StatusCode::UNPROCESSABLE_ENTITY => StatusCode::BAD_REQUEST,
                status => status,
            };
            (status, shorten(&rejection.body_text()))
        })?;
        let mail = Mail::new(draft);
        match mail.to_message() {
            Ok(message) => Ok(Self(mail, message)),
            Err(error) => Err((StatusCode::BAD_REQUEST, shorten(&error.to_string()))),
        }
    }
}

fn shorten(reason: &str) -> String {
    match reason.char_indices().nth(MAX_REASON_CHARS) {
        Some((end, _)) => format!("{}...\n", &reason[..end]),
        None => format!("{reason}\n"),
    }
}
