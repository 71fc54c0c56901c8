//! The text of a Word document: a line for each paragraph, and for each row of a table.

use std::{
    error::Error,
    io::{BufRead, BufReader, Cursor},
};

use quick_xml::{Reader, escape::resolve_predefined_entity, events::Event};
use zip::ZipArchive;

pub fn text(bytes: &[u8]) -> Result<String, Box<dyn Error>> {
    let mut archive = ZipArchive::new(Cursor::new(bytes))?;
    let mut text = part(BufReader::new(archive.by_name("word/document.xml")?))?;
    for title in ["Header", "Footer", "Footnotes", "Endnotes"] {
        let prefix = format!("word/{}", title.to_lowercase());
        for index in 0..archive.len() {
            let file = archive.by_index(index)?;
            if file.name_raw().starts_with(prefix.as_bytes()) {
                let aside = part(BufReader::new(file))?;
                text.extend(
                    (!aside.trim().is_empty()).then(|| format!("[{title}]\n{}\n", aside.trim())),
                );
            }
        }
    }
    Ok(text)
}

fn part(xml: impl BufRead) -> Result<String, Box<dyn Error>> {
    let (mut reader, mut buffer, mut text) = (Reader::from_reader(xml), Vec::new(), String::new());
    reader.config_mut().expand_empty_elements = true;
    let (mut is_in_text, mut cell_depth, mut merged_columns) = (false, 0_usize, 0);
    while text.len() <= super::MAX_TEXT_BYTES {
        buffer.clear();
        match reader.read_event_into(&mut buffer)? {
            Event::Start(tag) => match tag.local_name().as_ref() {
                "t" => is_in_text = true,
                "tc" => cell_depth += 1,
                "gridSpan" => {
                    let span = tag
                        .try_get_attribute("w:val")?
                        .and_then(|span| span.value.parse::<u8>().ok());
                    merged_columns = span.unwrap_or(1).saturating_sub(1).into();
                }
                "tab" => text.push('\t'),
                "br" | "cr" => text.push(if cell_depth > 0 { ' ' } else { '\n' }),
                "noBreakHyphen" => text.push('-'),
                // Tab stops, a second copy for older programs, and text that was moved away.
                "pPr" | "Fallback" | "moveFrom" => {
                    reader.read_to_end_into(tag.to_end().name(), &mut Vec::new())?;
                }
                _ => {}
            },
            Event::End(tag) => match tag.local_name().as_ref() {
                "t" => is_in_text = false,
                "p" => text.push(if cell_depth > 0 { ' ' } else { '\n' }),
                name @ ("tc" | "tr") => {
                    cell_depth = cell_depth.saturating_sub(usize::from(name == "tc"));
                    text.pop();
                    text += &"\t".repeat(std::mem::take(&mut merged_columns));
                    text.push(if name == "tc" { '\t' } else { '\n' });
                }
                _ => {}
            },
            Event::Text(piece) if is_in_text => text += &piece.xml10_content(),
            Event::GeneralRef(name) if is_in_text => match name.resolve_char_ref()? {
                Some(character) => text.push(character),
                None => text += resolve_predefined_entity(&name).unwrap_or_default(),
            },
            Event::Eof => break,
            _ => {}
        }
    }
    Ok(text)
}
