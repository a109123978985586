//! Lines of styled text.
//!
//! Much of what is shown comes from plugins, scripts and clouds. Text can only get into a line
//! through [`neutral`], so none of it can move the cursor, recolour the screen or forge a line.

use std::borrow::Cow;

use console::Style;

/// A [`Line`] from strings, styled pieces and other lines.
macro_rules! spans {
    ($($piece:expr),* $(,)?) => {
        $crate::render::text::Line::default()$(.and($piece))*
    };
}

#[derive(Clone, Debug, Default)]
pub struct Line(Vec<(Style, String)>);

impl Line {
    #[must_use]
    pub fn and(mut self, more: impl Into<Self>) -> Self {
        self.0.extend(more.into().0);
        self
    }

    pub fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| console::measure_text_width(text)).sum()
    }

    #[must_use]
    pub fn padded(self, width: usize) -> Self {
        let padding = " ".repeat(width.saturating_sub(self.width()));
        self.and(padding)
    }

    pub fn paint(&self, colour: bool) -> String {
        let piece = |(style, text): &(Style, String)| {
            style.apply_to(text).force_styling(colour).to_string()
        };
        self.0.iter().filter(|(_, text)| !text.is_empty()).map(piece).collect()
    }
}

impl<T: AsRef<str>> From<T> for Line {
    fn from(text: T) -> Self {
        styled(Style::new(), text)
    }
}

pub fn paint(lines: &[Line], colour: bool) -> String {
    lines.iter().map(|line| line.paint(colour).trim_end().to_owned() + "\n").collect()
}

pub fn styled(style: Style, text: impl AsRef<str>) -> Line {
    Line(vec![(style, neutral(text.as_ref()).into_owned())])
}

pub fn bold(text: impl AsRef<str>) -> Line {
    styled(Style::new().bold(), text)
}

pub fn dim(text: impl AsRef<str>) -> Line {
    styled(Style::new().dim(), text)
}

pub fn green(text: impl AsRef<str>) -> Line {
    styled(Style::new().green(), text)
}

pub fn yellow(text: impl AsRef<str>) -> Line {
    styled(Style::new().yellow(), text)
}

pub fn red(text: impl AsRef<str>) -> Line {
    styled(Style::new().red(), text)
}

pub fn cyan(text: impl AsRef<str>) -> Line {
    styled(Style::new().cyan(), text)
}

/// Text of several lines after `lead`, with the later ones indented to match.
pub fn hanging(lead: Line, text: &str, style: impl Fn(&str) -> Line) -> Vec<Line> {
    let indent = " ".repeat(lead.width());
    let mut lines = text.lines();
    let first = lead.and(style(lines.next().unwrap_or_default()));
    std::iter::once(first).chain(lines.map(|line| spans![&indent, style(line)])).collect()
}

/// A program's output without the colours that it chose, which would only be noise once escaped.
pub fn uncoloured(output: &str) -> Cow<'_, str> {
    console::strip_ansi_codes(output.trim_end_matches('\r'))
}

/// Writes out control characters, and those that reorder text, as escapes.
pub fn neutral(text: &str) -> Cow<'_, str> {
    let acts =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(acts) {
        return text.into();
    }
    let shown = |c: char| match c {
        '\t' => "    ".to_owned(),
        _ if acts(c) => c.escape_default().to_string(),
        _ => c.to_string(),
    };
    text.chars().map(shown).collect::<String>().into()
}
