//! Tells from a document's content what it is written in.

use crate::document::Node;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Native,
    CloudFormation,
    Hot,
    Cloudify,
}

/// Top-level keys that only one format has.
const MARKS: [(&str, Format); 7] = [
    ("mortise", Format::Native),
    ("heat_template_version", Format::Hot),
    ("tosca_definitions_version", Format::Cloudify),
    ("node_templates", Format::Cloudify),
    ("AWSTemplateFormatVersion", Format::CloudFormation),
    ("HeatTemplateFormatVersion", Format::CloudFormation),
    ("Resources", Format::CloudFormation),
];

impl Format {
    pub fn of(root: &Node) -> Option<Self> {
        MARKS.iter().find(|(key, _)| root.get(key).is_some()).map(|(_, format)| *format)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Native => "mortise",
            Self::CloudFormation => "cloudformation",
            Self::Hot => "hot",
            Self::Cloudify => "cloudify",
        }
    }
}
