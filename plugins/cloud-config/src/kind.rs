//! What cloud-init takes a part for.

/// How cloud-init tells user data that has no type. Of two that match, the earlier counts.
const FIRST_LINES: [(&str, &str); 9] = [
    ("#!", "text/x-shellscript"),
    ("#cloud-config-archive", "text/cloud-config-archive"),
    ("#cloud-config-jsonp", "text/cloud-config-jsonp"),
    ("#cloud-config", "text/cloud-config"),
    ("#cloud-boothook", "text/cloud-boothook"),
    ("#include-once", "text/x-include-once-url"),
    ("#include", "text/x-include-url"),
    ("#part-handler", "text/part-handler"),
    ("## template: jinja", "text/jinja2"),
];

#[derive(PartialEq)]
pub enum Kind {
    CloudConfig,
    /// A cloud-config that cloud-init fills in from the instance's metadata.
    Template,
    Script,
    /// Of this content type, and passed on unread.
    Raw(String),
    /// A MIME message, with its own headers.
    Message,
}

impl Kind {
    /// What `text` would be if it were all of the user data.
    pub fn of(text: &str) -> Self {
        let start = text.trim_start().chars().take(4096).collect::<String>().to_lowercase();
        let has_header = |name| start.lines().any(|line| line.starts_with(name));
        match FIRST_LINES.iter().find(|(first, _)| start.starts_with(first)) {
            Some((_, content_type)) => Self::Raw((*content_type).into()),
            None if has_header("mime-version:") => Self::Message,
            None => Self::Raw("text/plain".into()),
        }
    }

    pub fn content_type(&self) -> &str {
        match self {
            Self::CloudConfig => "text/cloud-config",
            Self::Template => "text/jinja2",
            Self::Script => "text/x-shellscript",
            Self::Raw(content_type) => content_type,
            Self::Message => "multipart/mixed",
        }
    }

    pub fn is_merged(&self) -> bool {
        matches!(self, Self::CloudConfig | Self::Template)
    }

    /// cloud-init does not unpack or fetch again what it finds in an archive.
    pub fn fits_an_archive(&self) -> bool {
        !["multipart", "archive", "include"].iter().any(|it| self.content_type().contains(it))
    }
}
