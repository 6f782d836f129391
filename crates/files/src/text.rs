//! Bytes in any encoding as UTF-8.

use std::io::{self, Chain, Cursor, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
pub use encoding_rs::Encoding;
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

/// The bytes at the start of a file from which its encoding is guessed.
const SAMPLE: u64 = 1 << 16;

/// chardetng takes its prior from a country's domain. A lone `°` or `µ` is a letter in many
/// encodings, and a Western European domain settles such a tie for Windows-1252.
const WESTERN: &[u8] = b"de";

/// A reader of UTF-8, made by [`text_reader`].
pub struct TextReader<R> {
    decoded: DecodeReaderBytes<Chain<Cursor<Vec<u8>>, R>, Vec<u8>>,
    encoding: &'static Encoding,
}

/// Reads text as UTF-8, without its byte order mark.
///
/// The mark decides the encoding, then `encoding`, then chardetng's guess from the first 64 KiB.
/// Bytes that are not valid in that encoding become U+FFFD.
///
/// # Errors
/// If the start of `input` cannot be read.
pub fn text_reader<R: Read>(
    mut input: R,
    encoding: Option<&'static Encoding>,
) -> io::Result<TextReader<R>> {
    let mut start = Vec::new();
    let count = input.by_ref().take(SAMPLE).read_to_end(&mut start)?;
    let marked = Encoding::for_bom(&start).map(|(marked, _)| marked);
    let encoding = marked.or(encoding).unwrap_or_else(|| {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(&start, (count as u64) < SAMPLE);
        detector.guess(Some(WESTERN), Utf8Detection::Allow)
    });
    let bytes = Cursor::new(start).chain(input);
    let buffer = vec![0; SAMPLE as usize];
    let decoded = DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding))
        .build_with_buffer(bytes, buffer)?;
    Ok(TextReader { decoded, encoding })
}

impl<R> TextReader<R> {
    /// The encoding that the bytes are read in.
    pub fn encoding(&self) -> &'static Encoding {
        self.encoding
    }
}

impl<R: Read> Read for TextReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.decoded.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use encoding_rs::{SHIFT_JIS, UTF_8, UTF_16BE, WINDOWS_1251, WINDOWS_1252};

    use super::*;

    fn read(bytes: &[u8], encoding: Option<&'static Encoding>) -> String {
        io::read_to_string(text_reader(bytes, encoding).unwrap()).unwrap()
    }

    #[test]
    fn headers_are_read_in_the_encoding_that_they_were_saved_in() {
        let western = [
            "t,angle [°]",
            "t [µs],x",
            "Länge;Höhe",
            "t [µs],angle [°],rate [°/s],Länge",
            "t,theta (°),omega (°/s),a (m/s²),tau (N·m)",
            "t,theta,omega,tau\nµs,°,°/s,Nm",
            "t\tangle °\tT °C",
            "durée;vitesse (°/s);côté",
            "tiempo;ángulo [º]",
        ];
        let others = [
            ("時間,角度,角速度,トルク", SHIFT_JIS),
            ("время;угол;скорость;момент", WINDOWS_1251),
            ("t [µs],θ [°]", UTF_8),
        ];
        let cases = western.into_iter().map(|header| (header, WINDOWS_1252)).chain(others);
        let misread = cases.filter_map(|(header, encoding)| {
            let text = format!("{header}\r\n0,1\r\n");
            Some(read(&encoding.encode(&text).0, None)).filter(|found| *found != text)
        });
        assert_eq!(misread.collect::<Vec<_>>(), [""; 0]);
    }

    #[test]
    fn a_mark_outranks_a_stated_encoding_and_is_dropped() {
        assert_eq!(read("\u{feff}θ".as_bytes(), Some(WINDOWS_1252)), "θ");
        assert_eq!(read(b"\xff\xfe\xb8\x03", None), "θ");
        assert_eq!(read(b"\x03\xb8", Some(UTF_16BE)), "θ");
    }

    #[test]
    fn a_character_that_the_sample_cuts_in_two_is_still_utf8() {
        let text = "x".repeat(SAMPLE as usize - 1) + "θ";
        assert!(read(text.as_bytes(), None) == text);
    }
}
