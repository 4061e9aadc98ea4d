//! The search for an unused default location.

use std::collections::BTreeSet;

use skep::catalog::WriteOptions;
use skep::wire::hive::Table;

use super::{Fixture, to_table_name};
use crate::support::*;

#[test]
fn only_the_first_reused_names_get_numbered_locations() {
    let fixture = Fixture::new();
    let name = to_table_name("default.staging");
    let directory_names = Vec::from_iter((0..12).map(|number| {
        let parameters = [("EXTERNAL".into(), "TRUE".into())].into();
        let table_type = Some("EXTERNAL_TABLE".into());
        fixture.create_table(Table { parameters, table_type, ..build_table("default.staging", "id int", "") });
        let table = fixture.catalog.get_table(&name).unwrap().decode().unwrap();
        let location = table.sd.as_ref().unwrap().location.clone().unwrap();
        let renamed_table = Table { table_name: format!("t{number}"), ..table };
        fixture.catalog.alter_table(&name, renamed_table, WriteOptions::default()).unwrap();
        location.rsplit_once('/').unwrap().1.to_owned()
    }));
    assert_eq!(directory_names[..5], ["staging", "staging-2", "staging-3", "staging-4", "staging-5"]);
    assert!(directory_names[5..].iter().all(|name| name.len() == "staging-0123abcd".len()), "{directory_names:?}");
    assert_eq!(BTreeSet::from_iter(&directory_names).len(), 12);
}
