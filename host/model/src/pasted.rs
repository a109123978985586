//! Characters that web pages and word processors leave in text, and that pass for plain ones.

/// One such character, and what was most likely meant.
#[derive(Clone, Copy)]
pub struct Pasted {
    pub character: char,
    name: &'static str,
    pub meant: &'static str,
}

impl Pasted {
    pub fn of(character: char) -> Option<Self> {
        let (name, meant) = match character {
            '\u{a0}' | '\u{2007}' | '\u{202f}' => ("a no-break space", " "),
            '\u{2000}'..='\u{200a}' | '\u{205f}' | '\u{3000}' => ("a typesetter's space", " "),
            '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => ("a zero-width character", ""),
            '\u{ad}' => ("a soft hyphen", ""),
            '\u{2018}'..='\u{201b}' => ("a curly quote", "'"),
            '\u{201c}'..='\u{201f}' => ("a curly quote", "\""),
            '\u{2010}'..='\u{2015}' | '\u{2212}' => ("a long dash", "-"),
            _ => return None,
        };
        Some(Self { character, name, meant })
    }

    pub fn is_unseen(self) -> bool {
        self.meant.trim().is_empty()
    }

    pub fn help(self) -> String {
        match self.meant {
            "" => "it may have been pasted: remove it".to_owned(),
            " " => "it may have been pasted: type a plain space".to_owned(),
            plain => format!("it may have been pasted: type `{plain}`"),
        }
    }
}

impl std::fmt::Display for Pasted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "U+{:04X}, {}", u32::from(self.character), self.name)
    }
}
