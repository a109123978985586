//! The actions of a REST cloud: `METHOD /path`, in which `*` is one segment. Where one path serves
//! many operations, the operation follows, as in `POST /servers/*/action os-stop`.

const METHODS: [&str; 6] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"];

pub(crate) struct Route<'a> {
    pub method: &'a str,
    pub segments: Vec<&'a str>,
    pub operation: Option<&'a str>,
}

impl<'a> Route<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut parts = text.splitn(3, ' ');
        let method = parts.next().filter(|method| METHODS.contains(method))?;
        let segments: Vec<_> = parts.next()?.strip_prefix('/')?.split('/').collect();
        let route = Self { method, segments, operation: parts.next() };
        let plain = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_graphic());
        let is_plain = route.parts().all(plain);
        is_plain.then_some(route)
    }

    fn parts(&self) -> impl Iterator<Item = &'a str> {
        self.segments.iter().copied().chain(self.operation)
    }

    /// Whether the body of such a request says what is to be done.
    pub fn takes_operation(&self) -> bool {
        matches!(self.method, "POST" | "PUT") && self.segments.last() == Some(&"action")
    }

    /// Whether a grant could mean anything by it.
    pub fn is_pattern(&self) -> bool {
        self.takes_operation() == self.operation.is_some()
            && self.parts().all(|part| part == "*" || !part.contains(['*', '?']))
    }

    pub fn covers(&self, other: &Route) -> bool {
        self.method == other.method
            && self.segments.len() == other.segments.len()
            && self.operation.is_some() == other.operation.is_some()
            && self.parts().zip(other.parts()).all(|(own, other)| own == "*" || own == other)
    }

    /// Whether it may be granted as one that only reads. Nova takes a POST for a server's console.
    pub fn can_only_look(&self) -> bool {
        let is_action = matches!(self.segments[..], ["servers", _, "action"]);
        let is_console = is_action && self.operation == Some("os-getConsoleOutput");
        self.method == "GET" || (self.method == "POST" && is_console)
    }

    /// What it does, and to what kind of thing. A GET can change things too, if its grant says so.
    pub fn meaning(&self, changes: bool) -> (&'static str, &'a str) {
        let verb = match (self.method, self.segments.len()) {
            _ if !changes => "read",
            ("POST", 1) => "create",
            ("DELETE", 1 | 2) => "delete",
            _ => "change",
        };
        match self.segments[0] {
            "*" => (verb, "anything"),
            kind => (verb, kind.strip_prefix("os-").unwrap_or(kind)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Route;

    #[test]
    fn a_star_is_one_segment_or_one_operation() {
        for (granted, asked, covered) in [
            ("GET /servers/*", "GET /servers/1", true),
            ("GET /servers/*", "GET /servers/*", true),
            ("GET /servers/detail", "GET /servers/*", false),
            ("GET /servers/*", "GET /servers", false),
            ("GET /servers/*", "GET /servers/1/os-server-password", false),
            ("GET /servers/*", "DELETE /servers/1", false),
            ("POST /servers/*/action os-stop", "POST /servers/1/action os-stop", true),
            ("POST /servers/*/action os-stop", "POST /servers/1/action rebuild", false),
            ("POST /servers/*/action *", "POST /servers/1/action rebuild", true),
            ("POST /servers/*/*", "POST /servers/1/action rebuild", false),
        ] {
            let (own, other) = (Route::parse(granted).unwrap(), Route::parse(asked).unwrap());
            assert_eq!(own.covers(&other), covered, "{granted} and {asked}");
        }
    }

    #[test]
    fn a_pattern_that_could_mislead_its_reader_is_refused() {
        for text in [
            "GET",
            "get /servers",
            "GET servers",
            "GET /servers/",
            "GET /serv*",
            "GET /servers?all_tenants=1",
            "GET /servers os-stop",
            "POST /servers/*/action",
            "POST /servers/*/action os-stop os-start",
        ] {
            assert!(!Route::parse(text).is_some_and(|route| route.is_pattern()), "{text}");
        }
    }
}
