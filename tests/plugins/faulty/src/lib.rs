//! Notes on a mock server. One type keeps the contract, and each of the others breaks one rule.

mod restless;

use mortise_sdk::{Json, Observed, Outcome, ResourceType, Result, done, gone, http, json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::restless::Restless;

const NOTES: &str = "http://127.0.0.1:18470/notes";

/// A note.
#[derive(Deserialize, JsonSchema)]
struct Config {
    /// What it says.
    #[schemars(extend("x-effect" = "update", "x-alters" = []))]
    text: String,
}

#[derive(Serialize, JsonSchema)]
struct Outputs {
    number: u64,
}

#[derive(Deserialize)]
struct Note {
    number: u64,
    text: String,
}

/// The state is the note's number.
type Request = mortise_sdk::Request<Config, u64>;
type NoteType = ResourceType<Config, Outputs, u64>;

const fn note(name: &'static str, create: fn(&Request) -> Outcome<Outputs, u64>) -> NoteType {
    ResourceType::new(name, create)
        .update(update)
        .delete(delete)
        .read(read)
        .examples(|| vec![json!({ "text": "one" }), json!({ "text": "two" })])
}

const SOUND: NoteType = note("sound", create);

/// It does not look before it creates.
const DUPLICATING: NoteType = note("duplicating", |request| made(add(request)?));

/// As `duplicating`, with outputs that do not give it away.
const QUIETLY_DUPLICATING: NoteType =
    note("quietly-duplicating", |request| done(add(request)?, Outputs { number: 0 }))
        .update(update_to_zero);

/// Its diff is never empty.
const RESTLESS: Restless = Restless(note("restless", create));

/// Its update alters an output that its diff does not name.
const MEDDLING: NoteType = note("meddling", create).update(update_to_zero);

/// Its update changes nothing.
const IDLE: NoteType = note("idle", create).update(|request| made(*request.state()?));

/// It deletes nothing when it has no state.
const FORGETFUL: NoteType = note("forgetful", create)
    .delete(|request| if request.state.is_some() { delete(request) } else { gone() });

/// It fails to delete what is already gone.
const BRITTLE: NoteType = note("brittle", create).delete(|request| {
    let Some(number) = request.state else { return delete(request) };
    send("DELETE", &format!("/{number}"), Json::Null)?;
    gone()
});

/// It claims a portable type, and has another schema.
const PRETENDER: NoteType = note("address", create).portable();

fn create(request: &Request) -> Outcome<Outputs, u64> {
    made(match find(request)? {
        Some(note) => note.number,
        None => add(request)?,
    })
}

fn update(request: &Request) -> Outcome<Outputs, u64> {
    let number = *request.state()?;
    send("PATCH", &format!("/{number}"), json!({ "text": request.config.text }))?;
    made(number)
}

fn update_to_zero(request: &Request) -> Outcome<Outputs, u64> {
    update(request)?;
    done(*request.state()?, Outputs { number: 0 })
}

fn delete(request: &Request) -> Outcome<Outputs, u64> {
    if let Some(note) = find(request)? {
        send("DELETE", &format!("/{}", note.number), Json::Null)?;
    }
    gone()
}

fn read(request: &Request) -> Result<Option<Observed<Outputs, u64>>> {
    Ok(find(request)?.map(|note| {
        let mut observed = Observed::new(note.number, Outputs { number: note.number });
        if note.text != request.config.text {
            observed.differs("text", note.text);
        }
        observed
    }))
}

fn made(number: u64) -> Outcome<Outputs, u64> {
    done(number, Outputs { number })
}

fn add(request: &Request) -> Result<u64> {
    let body = json!({ "owner": request.id, "text": request.config.text });
    Ok(send("POST", "", body)?.json::<Note>()?.number)
}

fn find(request: &Request) -> Result<Option<Note>> {
    let notes: Vec<Note> = send("GET", &format!("?owner={}", request.id), Json::Null)?.json()?;
    Ok(notes.into_iter().find(|note| request.state.is_none_or(|number| number == note.number)))
}

fn send(method: &str, path: &str, body: Json) -> Result<http::Response> {
    let request = http::Request::new(method, format!("{NOTES}{path}"));
    if body.is_null() { request } else { request.json(&body)? }.send()?.success()
}

mortise_sdk::export! {
    name: "faulty",
    types: [
        SOUND, DUPLICATING, QUIETLY_DUPLICATING, RESTLESS, MEDDLING, IDLE, FORGETFUL, BRITTLE,
        PRETENDER,
    ],
    capabilities: { hosts: &["127.0.0.1:18470"] },
}
