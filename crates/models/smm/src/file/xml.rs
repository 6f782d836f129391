//! Walks the elements of an XML file, and knows the line of each.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

const MOST_BYTES: u64 = 16 << 20;
/// A URDF nests its elements about six deep.
const MOST_DEPTH: usize = 256;

/// The file's text. It is UTF-8, unless a byte order mark says that it is UTF-16.
pub fn read_text(path: &Path) -> Result<String, String> {
    let unreadable = |error: io::Error| format!("cannot be read: {error}");
    let metadata = fs::metadata(path).map_err(unreadable)?;
    if !metadata.is_file() || metadata.len() > MOST_BYTES {
        return Err(format!("is not a file of at most {} MiB", MOST_BYTES >> 20));
    }
    let mut text = String::new();
    DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .build(File::open(path).map_err(unreadable)?)
        .read_to_string(&mut text)
        .map_err(unreadable)?;
    Ok(text)
}

/// The refusal of a file, to follow its name.
pub fn invalid(line: usize, cause: impl Display) -> String {
    format!("is not a valid URDF or MJCF: line {line}: {cause}")
}

/// A place in an XML text, which only moves forward.
pub struct Cursor<'a> {
    text: &'a str,
    reader: Reader<&'a [u8]>,
    /// The number of elements that are open.
    depth: usize,
    /// The line of the byte at `counted`, from 1.
    line: usize,
    counted: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut reader = Reader::from_str(text);
        reader.config_mut().expand_empty_elements = true;
        reader.config_mut().allow_dangling_amp = true;
        Self { text, reader, depth: 0, line: 1, counted: 0 }
    }

    /// The outermost element.
    pub fn root(&mut self) -> Result<Element<'a>, String> {
        self.next_at(1)?.ok_or_else(|| invalid(1, "the file has no XML element"))
    }

    /// The next child of `parent`, or `None` at its end. What is left of the last child is
    /// passed over.
    pub fn child_of(&mut self, parent: &Element) -> Result<Option<Element<'a>>, String> {
        self.next_at(parent.depth + 1)
    }

    /// The place in the text after the last tag that was read.
    pub fn position(&self) -> usize {
        self.reader.buffer_position() as usize
    }

    fn next_at(&mut self, depth: usize) -> Result<Option<Element<'a>>, String> {
        while self.depth + 1 >= depth {
            let position = self.reader.buffer_position();
            let event = self.reader.read_event();
            match event.map_err(|error| invalid(self.line_at(position), error))? {
                Event::Start(_) if self.depth == MOST_DEPTH => {
                    let cause = format!("elements are nested more than {MOST_DEPTH} deep");
                    return Err(invalid(self.line_at(position), cause));
                }
                Event::Start(tag) => {
                    self.depth += 1;
                    if self.depth == depth {
                        let span = position as usize..self.reader.buffer_position() as usize;
                        return Ok(Some(Element {
                            tag,
                            line: self.line_at(position),
                            span,
                            depth,
                        }));
                    }
                }
                Event::End(_) => self.depth -= 1,
                Event::Eof if self.depth == 0 => break,
                Event::Eof => {
                    let cause = "the file ends before its elements are closed";
                    return Err(invalid(self.line_at(position), cause));
                }
                _ => {}
            }
        }
        Ok(None)
    }

    fn line_at(&mut self, position: u64) -> usize {
        let passed = &self.text.as_bytes()[self.counted..position as usize];
        self.line += passed.iter().filter(|&&byte| byte == b'\n').count();
        self.counted = position as usize;
        self.line
    }
}

/// An element's opening tag. An attribute is parsed only when it is asked for.
#[derive(Clone)]
pub struct Element<'a> {
    tag: BytesStart<'a>,
    pub line: usize,
    /// Where the tag is in the text.
    pub span: Range<usize>,
    depth: usize,
}

impl Element<'_> {
    pub fn name(&self) -> &str {
        self.tag.name().into_inner()
    }

    /// The refusal of the file for a flaw in this element.
    pub fn flaw(&self, cause: impl Display) -> String {
        invalid(self.line, format!("<{}> {cause}", self.name()))
    }

    /// An attribute's value, if the element has it.
    pub fn text(&self, key: &str) -> Result<Option<String>, String> {
        let broken = |error: &dyn Display| self.flaw(format!("has a broken attribute: {error}"));
        let Some(attribute) = self.tag.try_get_attribute(key).map_err(|error| broken(&error))?
        else {
            return Ok(None);
        };
        let value = attribute.normalized_value(XmlVersion::Implicit1_0);
        Ok(Some(value.map_err(|error| broken(&error))?.into_owned()))
    }

    /// Where an attribute's value is in `text`, from which the element was read.
    pub fn value_span(&self, key: &str, text: &str) -> Option<Range<usize>> {
        let value = self.tag.try_get_attribute(key).ok()??.value;
        let start = (value.as_ptr() as usize).checked_sub(text.as_ptr() as usize)?;
        Some(start..start + value.len()).filter(|span| span.end <= self.span.end)
    }

    pub fn required_text(&self, key: &str) -> Result<String, String> {
        self.text(key)?.ok_or_else(|| self.lacks(key))
    }

    /// An attribute that lists `N` numbers, if the element has it.
    pub fn numbers<const N: usize>(&self, key: &str) -> Result<Option<[f64; N]>, String> {
        let Some(text) = self.text(key)? else { return Ok(None) };
        let parsed: Option<Vec<f64>> = text.split_whitespace().map(|x| x.parse().ok()).collect();
        let numbers = parsed.and_then(|numbers| numbers.try_into().ok());
        numbers.map(Some).ok_or_else(|| {
            let wanted = if N == 1 { "a number".into() } else { format!("{N} numbers") };
            self.flaw(format!("has {key}=\"{text:.80}\", where it needs {wanted}"))
        })
    }

    pub fn number(&self, key: &str) -> Result<Option<f64>, String> {
        Ok(self.numbers(key)?.map(|[number]| number))
    }

    pub fn required_number(&self, key: &str) -> Result<f64, String> {
        self.number(key)?.ok_or_else(|| self.lacks(key))
    }

    fn lacks(&self, key: &str) -> String {
        self.flaw(format!("lacks the attribute {key}"))
    }
}
