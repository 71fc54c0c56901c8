//! The values of a workbook: a line for each row, with tabs between the cells.

use std::{collections::BTreeMap, error::Error, io::Cursor};

use calamine::{Cell, CellType, Data, Range, Reader};

const SECONDS_A_DAY: f64 = 86_400.0;

pub fn text(bytes: &[u8]) -> Result<String, Box<dyn Error>> {
    let (mut workbook, mut text) =
        (calamine::open_workbook_auto_from_rs(Cursor::new(bytes))?, String::new());
    for name in workbook.sheet_names() {
        let formulas = workbook.worksheet_formula(&name).unwrap_or_default();
        // Programs that write a workbook without calculating it leave formulas with no value.
        let mut shown_at: BTreeMap<_, _> =
            placed(&formulas).map(|(place, formula)| (place, format!("={formula}"))).collect();
        shown_at.extend(
            placed(&workbook.worksheet_range(&name)?).map(|(place, value)| (place, shown(value))),
        );
        let cells = Range::from_sparse(
            shown_at.into_iter().map(|(place, text)| Cell::new(place, text)).collect(),
        )?;
        let (row, column) = cells.start().unwrap_or_default();
        text += &format!("[Sheet {name}, from row {} and column {}]\n", row + 1, column + 1);
        text.extend(cells.rows().map(|row| row.join("\t").trim_end().to_owned() + "\n"));
    }
    Ok(text)
}

/// Each cell that is not empty, by its row and column on the sheet.
fn placed<T: CellType>(range: &Range<T>) -> impl Iterator<Item = ((u32, u32), &T)> {
    let (top, left) = range.start().unwrap_or_default();
    range
        .used_cells()
        .map(move |(row, column, cell)| ((top + row as u32, left + column as u32), cell))
}

fn shown(cell: &Data) -> String {
    match cell {
        Data::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            let (sign, seconds) = (
                if time.as_f64() < 0.0 { "-" } else { "" },
                (time.as_f64().abs() * SECONDS_A_DAY).round() as u64,
            );
            format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        Data::DateTime(time) if let Some(time) = time.as_datetime() => {
            time.to_string().trim_end_matches(" 00:00:00").to_owned()
        }
        cell => cell.to_string().replace(['\t', '\n', '\r'], " "),
    }
}
