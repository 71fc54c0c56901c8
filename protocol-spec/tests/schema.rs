use std::{fs, path::Path};

#[test]
fn the_published_schema_matches_the_wire_types() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("schema/protocol.schema.json");
    let generated = format!("{:#}\n", kodelet_protocol::protocol_schema());
    if std::env::var_os("UPDATE_SCHEMAS").is_some() {
        fs::write(&path, &generated).unwrap();
    }
    assert!(
        fs::read_to_string(&path).unwrap() == generated,
        "the wire types changed: run `UPDATE_SCHEMAS=1 cargo test -p kodelet-protocol`"
    );
}
