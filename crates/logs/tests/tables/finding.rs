//! From patterns to files.

use cotangent_logs::find_logs;

use crate::support::*;

#[test]
fn patterns_find_files_in_order_and_literal_names_first() {
    let folder = tempfile::tempdir().unwrap();
    let base = folder.path().join("[old]");
    std::fs::create_dir(&base).unwrap();
    for name in ["b.csv", "a.csv", "[a].csv", "take#2.csv", ".hidden.csv"] {
        std::fs::write(base.join(name), "").unwrap();
    }
    let found = |patterns: &[&str]| {
        let logs = find_logs(&patterns.iter().map(|p| p.to_string()).collect::<Vec<_>>(), &base);
        logs.map(|logs| {
            logs.iter()
                .map(|log| log.to_string().rsplit(['/', '\\']).next().unwrap().to_owned())
                .collect::<Vec<_>>()
        })
    };
    assert_eq!(found(&["b.csv", "*.csv"]).unwrap(), ["b.csv", "[a].csv", "a.csv", "take#2.csv"]);
    assert_eq!(
        found(&["[a].csv", "?.csv#Y", "${CARGO_MANIFEST_DIR}/Cargo.t*"]).unwrap(),
        ["[a].csv", "a.csv#Y", "b.csv#Y", "Cargo.toml"]
    );
    assert_has(refusal(found(&["c.csv"])), &["c.csv", "no such file"]);
    assert_has(refusal(found(&["${COTANGENT_UNSET}/a.csv"])), &["COTANGENT_UNSET is not set"]);
}
