//! Each language's grammar, and the query that finds its definitions.

use std::{path::Path, sync::LazyLock};

use tree_sitter::{Language, Query};

pub struct Syntax {
    pub language: Language,
    /// Captures each definition as `@definition.KIND`, with its `@name`.
    pub definitions: Query,
}

// The grammars' own queries leave these out.
const RUST: &str = "
    (const_item name: (_) @name) @definition.constant
    (static_item name: (_) @name) @definition.constant
    (function_signature_item name: (_) @name) @definition.method
    (associated_type name: (_) @name) @definition.type
    (enum_variant name: (_) @name) @definition.variant
    (field_declaration name: (_) @name) @definition.field";
const PYTHON: &str = "
    (module (expression_statement (assignment left: (pattern_list (identifier) @name)) @definition.constant))
    (class_definition body: (block (expression_statement (assignment left: (identifier) @name) @definition.field)))
    (assignment left: (attribute object: (_) @owner attribute: (_) @name) (#eq? @owner \"self\")) @definition.field";
const SCRIPT: &str = "
    (program (_ (variable_declarator name: (identifier) @name) @definition.variable))
    (export_statement (_ (variable_declarator name: (identifier) @name) @definition.variable))
    (export_statement (_ (variable_declarator name: (_ [(identifier) (shorthand_property_identifier_pattern)] @name @definition.variable))))
    (method_definition name: (private_property_identifier) @name) @definition.method";
const TYPESCRIPT: &str = "
    (enum_body (property_identifier) @name @definition.variant)
    (enum_assignment name: (_) @name) @definition.variant
    (property_signature name: (_) @name) @definition.field
    (internal_module name: (_) @name) @definition.module
    (type_alias_declaration name: (_) @name) @definition.type
    (enum_declaration name: (_) @name) @definition.enum
    (public_field_definition name: (_) @name) @definition.field";
const GO: &str = "
    (const_spec (identifier) @name @definition.constant)
    (type_alias name: (_) @name) @definition.type
    (source_file (var_declaration (var_spec_list (var_spec (identifier) @name @definition.variable))))
    (source_file (var_declaration (var_spec (identifier) @name) @definition.variable))
    (method_elem name: (_) @name) @definition.method
    (field_declaration name: (_) @name) @definition.field";

fn syntax(language: impl Into<Language>, queries: &[&str]) -> Syntax {
    let language = language.into();
    Syntax {
        definitions: Query::new(&language, &queries.concat())
            .expect("the queries fit their grammars"),
        language,
    }
}

fn typescript(language: impl Into<Language>) -> Syntax {
    syntax(
        language,
        &[
            tree_sitter_javascript::TAGS_QUERY,
            tree_sitter_typescript::TAGS_QUERY,
            SCRIPT,
            TYPESCRIPT,
        ],
    )
}

/// Compiled on first use.
static SYNTAXES: [(&[&str], LazyLock<Syntax>); 6] = [
    (
        &["rs"],
        LazyLock::new(|| syntax(tree_sitter_rust::LANGUAGE, &[tree_sitter_rust::TAGS_QUERY, RUST])),
    ),
    (
        &["py", "pyi"],
        LazyLock::new(|| {
            syntax(tree_sitter_python::LANGUAGE, &[tree_sitter_python::TAGS_QUERY, PYTHON])
        }),
    ),
    (
        &["go"],
        LazyLock::new(|| syntax(tree_sitter_go::LANGUAGE, &[tree_sitter_go::TAGS_QUERY, GO])),
    ),
    (
        &["js", "jsx", "mjs", "cjs"],
        LazyLock::new(|| {
            syntax(tree_sitter_javascript::LANGUAGE, &[tree_sitter_javascript::TAGS_QUERY, SCRIPT])
        }),
    ),
    (
        &["ts", "mts", "cts"],
        LazyLock::new(|| typescript(tree_sitter_typescript::LANGUAGE_TYPESCRIPT)),
    ),
    (&["tsx"], LazyLock::new(|| typescript(tree_sitter_typescript::LANGUAGE_TSX))),
];

pub fn of(path: &Path) -> Option<&'static LazyLock<Syntax>> {
    let extension = path.extension()?.to_str()?.to_lowercase();
    SYNTAXES
        .iter()
        .find(|(extensions, _)| extensions.contains(&extension.as_str()))
        .map(|(_, syntax)| syntax)
}
