//! The inputs that are echoed.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Shape {
    /// Source code: a quote, backslash or newline to escape every few bytes.
    Code,
    NonAscii,
    /// Objects nested 40 deep, beside an empty text.
    Deep,
}

const CODE: &str = "fn render(name: &str, count: usize) -> String {\n    // One line for each item.\n    \
                    let path = format!(\"out/{name}.txt\");\n    std::iter::repeat_n(path + \"\\n\", count).collect()\n}\n\n";
const NON_ASCII: &str = "Größe zählt: 小さな道具、役に立つ仕事の流れ。 Маленькие инструменты 🔧\n";

/// An object of about `bytes` whose `text` the tool returns.
pub fn input(shape: Shape, bytes: usize) -> Value {
    let repeated = |unit: &str| {
        let mut text = unit.repeat(bytes / unit.len() + 1);
        text.truncate(text.floor_char_boundary(bytes));
        json!({ "text": text })
    };
    match shape {
        Shape::Code => repeated(CODE),
        Shape::NonAscii => repeated(NON_ASCII),
        Shape::Deep => {
            let branch =
                (0..40).fold(json!(null), |inner, depth| json!({ "depth": depth, "next": inner }));
            json!({ "nested": vec![&branch; (bytes / branch.to_string().len()).max(1)], "text": "" })
        }
    }
}
