//! A cloud that answers from a script, and refuses a call that the plugin's grant lacks.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use mortise_sdk::fake::{Host, Object};
use mortise_sdk::{Failure, Json, http, json};

use crate::api::ACCESS;

pub const SERVER: &str = "00000000-0000-4000-8000-000000000001";
/// That of the first object that a fake host makes.
pub const OBJECT: &str = "00000000000000000000000000000001";
pub const MARK: &str = "mortise:id=00000000000000000000000000000001 mortise:deployment=test";

/// A status and a body. With status 0, the answer is lost.
pub type Answer = (u16, Json);

pub struct Cloud {
    host: Host,
    script: Rc<RefCell<BTreeMap<String, VecDeque<Answer>>>>,
}

impl Cloud {
    /// A project with one private network that has a way out, and the usual images and flavours.
    pub fn new() -> Self {
        let cloud = Self { host: Host::new(crate::PLUGIN), script: Rc::default() };
        let script = cloud.script.clone();
        cloud.host.server(move |request| {
            assert!(is_granted(request), "the grant lacks {}", line(request));
            let (line, mut script) = (line(request), script.borrow_mut());
            let answers = script.iter_mut().rfind(|(start, _)| answers(start, &line));
            let (_, answers) = answers.unwrap_or_else(|| panic!("nothing answers {line}"));
            match if answers.len() > 1 { answers.pop_front() } else { answers.front().cloned() } {
                Some((0, _)) | None => Err(Failure::transient("the answer was lost")),
                Some((status, Json::String(page))) => Ok(http::Response::new(status, page)),
                Some((status, body)) => Ok(http::Response::new(status, body.to_string())),
            }
        });
        let private = json!({ "id": "net", "name": "private", "subnets": ["sub"] });
        let public = json!({ "id": "ext", "name": "public", "router:external": true });
        let gateway = json!({ "network_id": "ext" });
        let interface = json!({
            "id": "interface", "device_id": "router", "device_owner": "network:router_interface",
            "fixed_ips": [{ "subnet_id": "sub", "ip_address": "10.0.0.1" }],
        });
        cloud
            .images(json!([{ "id": "image", "name": "debian-12" }]))
            .flavours(&[("m1.small", 2048, 20), ("m1.medium", 4096, 40)])
            .on("GET /networks?project_id", json!({ "networks": [private] }))
            .on("GET /networks?router:external", json!({ "networks": [public] }))
            .on("GET /networks/net", json!({ "network": private }))
            .on("GET /ports?network_id=net", json!({ "ports": [interface] }))
            .on(
                "GET /routers/router",
                json!({ "router": { "id": "router", "external_gateway_info": gateway } }),
            )
            .on("GET /limits", json!({ "limits": { "absolute": {} } }))
            .on("GET /quotas/~project/details", json!({ "quota": {} }));
        cloud
    }

    /// Answers each call that starts so. Among several that fit, the longest counts.
    pub fn on(&self, call: &str, body: Json) -> &Self {
        self.in_turn(call, [(200, body)])
    }

    /// The last answer is given again and again.
    pub fn in_turn(&self, call: &str, answers: impl IntoIterator<Item = Answer>) -> &Self {
        self.script.borrow_mut().insert(call.into(), answers.into_iter().collect());
        self
    }

    pub fn images(&self, images: Json) -> &Self {
        self.on("GET /images", json!({ "images": images }))
    }

    /// Each has a name, which is its ID too, its memory and its disk.
    pub fn flavours(&self, flavours: &[(&str, u32, u32)]) -> &Self {
        let all = flavours.iter().map(
            |(name, ram, disk)| json!({ "id": name, "name": name, "ram": ram, "vcpus": 1, "disk": disk }),
        );
        self.on("GET /flavors/detail", json!({ "flavors": all.collect::<Json>() }))
    }

    pub fn object(&self, type_name: &str, config: Json) -> Object {
        self.host.object(type_name, config)
    }

    /// An object whose `create` has finished.
    pub fn existing(&self, type_name: &str, id: &str, config: Json) -> Object {
        let mut object = self.object(type_name, config);
        object.request.state = Some(json!({ "id": id, "seen": true }));
        object
    }

    pub fn calls(&self, start: &str) -> Vec<http::Request> {
        self.host.requests().into_iter().filter(|it| answers(start, &line(it))).collect()
    }

    pub fn bodies(&self, start: &str) -> Vec<Json> {
        self.calls(start).iter().map(body).collect()
    }

    /// Every call but the GETs, in order.
    pub fn changes(&self) -> Vec<String> {
        self.host.requests().iter().filter(|it| it.method != "GET").map(line).collect()
    }
}

pub fn ok(body: Json) -> Answer {
    (200, body)
}

pub fn refusal(status: u16, message: &str) -> Answer {
    (status, json!({ "fault": { "code": status, "message": message } }))
}

pub fn not_found() -> Answer {
    refusal(404, "It could not be found.")
}

pub fn neutron_refusal(status: u16, code: &str) -> Answer {
    (status, json!({ "NeutronError": { "type": code, "message": "No.", "detail": "" } }))
}

/// A value with some of its keys set otherwise.
pub fn with(mut value: Json, changes: Json) -> Json {
    for (key, changed) in changes.as_object().unwrap() {
        value[key] = changed.clone();
    }
    value
}

fn answers(start: &str, line: &str) -> bool {
    line.strip_prefix(start).is_some_and(|rest| !rest.starts_with('/'))
}

fn body(request: &http::Request) -> Json {
    http::Response::new(200, request.body.clone()).json().unwrap_or_default()
}

/// As in `POST /servers/ID/action os-stop` and `GET /ports?device_id=ID`.
fn line(request: &http::Request) -> String {
    let (_, path) = request.url.split_once(".invalid").unwrap();
    let line = format!("{} {path}", request.method);
    match body(request).as_object().and_then(|it| it.keys().next()) {
        Some(action) if path.ends_with("/action") => format!("{line} {action}"),
        _ => line,
    }
}

fn is_granted(request: &http::Request) -> bool {
    let line = line(request);
    let parts: Vec<_> = line.split('?').next().unwrap().split('/').collect();
    let access =
        ACCESS.iter().find(|it| request.url.starts_with(&format!("https://{}.", it.service)));
    access.unwrap().read.iter().chain(access.unwrap().write).any(|action| {
        let pattern: Vec<_> = action.split('/').collect();
        pattern.len() == parts.len() && pattern.iter().zip(&parts).all(|(a, b)| *a == "*" || a == b)
    })
}
