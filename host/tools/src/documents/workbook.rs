//! The values of a workbook: a line for each row, with tabs between the cells.

use std::{error::Error, io::Cursor};

use calamine::{Data, Reader};

const SECONDS_A_DAY: f64 = 86_400.0;

pub fn text(bytes: &[u8]) -> Result<String, Box<dyn Error>> {
    let (mut workbook, mut text) =
        (calamine::open_workbook_auto_from_rs(Cursor::new(bytes))?, String::new());
    for name in workbook.sheet_names() {
        let mut cells = workbook.worksheet_range(&name)?;
        // Programs that write a workbook without calculating it leave formulas with no value.
        let formulas = workbook.worksheet_formula(&name).unwrap_or_default();
        let (top, left) = formulas.start().unwrap_or_default();
        for (row, column, formula) in formulas.used_cells() {
            let place = (top + row as u32, left + column as u32);
            if cells.get_value(place).is_none_or(|value| *value == Data::Empty) {
                cells.set_value(place, Data::String(format!("={formula}")));
            }
        }
        let (row, column) = cells.start().unwrap_or_default();
        text += &format!("[Sheet {name}, from row {} and column {}]\n", row + 1, column + 1);
        text.extend(cells.rows().map(|row| {
            row.iter().map(shown).collect::<Vec<_>>().join("\t").trim_end().to_owned() + "\n"
        }));
    }
    Ok(text)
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
