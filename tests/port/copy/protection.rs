//! A copy relocates or drops the target's objects only if a flag allows it.

use super::*;

/// Starts a staging server, and a production server with `shop` and `shop.people` in a separate warehouse.
fn start_staging_and_production() -> (Server, Server) {
    let (staging, production) = start_servers();
    create_database(&mut production.connect_client(), "shop");
    create_table(&mut production.connect_client(), &build_table("shop.people", "id int", ""));
    (staging, production)
}

fn get_database(server: &Server, name: &str) -> Option<Database> {
    server.connect_client().call(&calls::GetDatabase { name: name.into() }).ok()
}

fn get_last_event_id(server: &Server) -> i64 {
    server.connect_client().call(&calls::GetCurrentNotificationEventId {}).unwrap().event_id
}

fn add_role(client: &mut Client, role: &str, member: &str) {
    if !client.call(&calls::GetRoleNames {}).unwrap().iter().any(|role_name| role_name == role) {
        client.call(&calls::CreateRole { role: hive::Role { role_name: role.into(), ..Default::default() } }).unwrap();
    }
    let (role_name, principal_name, principal_type) = (role.into(), member.into(), Some(hive::PrincipalType::USER));
    client.call(&calls::GrantRole { role_name, principal_name, principal_type, ..Default::default() }).unwrap();
}

fn list_members(server: &Server, role: &str) -> Vec<String> {
    let request = hive::GetPrincipalsInRoleRequest { role_name: role.into() };
    let members = server.connect_client().call(&calls::GetPrincipalsInRole { request }).unwrap().principal_grants;
    members.into_iter().map(|grant| grant.principal_name).collect()
}

#[test]
fn staging_does_not_relocate_production() {
    let (staging, production) = start_staging_and_production();
    add_role(&mut staging.connect_client(), "admin", "intern");
    let event_id = get_last_event_id(&production);
    for flags in [&["--database", "shop"][..], &[], &["--prune", "--adopt"]] {
        let (code, text) = run_copy(&staging, &production, flags);
        let [old_location, new_location] =
            [&production, &staging].map(|server| server.warehouse().join("shop.db").display().to_string());
        assert!(
            code == 1
                && text.contains(&format!(
                    "only --relocate changes its location from file:{old_location} to file:{new_location}"
                )),
            "{text}"
        );
        assert_eq!(get_last_event_id(&production), event_id, "{flags:?}");
        assert_eq!(list_members(&production, "admin"), [""; 0]);
    }
    drop_table(&mut production.connect_client(), "shop.people", true).unwrap();
    assert!(staging.warehouse().join("shop.db/people").is_dir());

    assert_report(
        run_copy(&staging, &production, &["--database", "shop", "--relocate", "--prune"]),
        0,
        &[NO_DIFFERENCES_MESSAGE],
    );
    assert_eq!(get_database(&production, "shop"), get_database(&staging, "shop"));
}

#[test]
fn a_target_in_use_accepts_the_source_locations_only_with_adopt() {
    let (staging, production) = start_staging_and_production();
    create_database(&mut staging.connect_client(), "fresh");
    create_table(&mut staging.connect_client(), &build_table("fresh.t", "id int", ""));
    let location_uri = Some(staging.warehouse().join("spark").display().to_string());
    let catalog = Some(hive::Catalog { name: "spark".into(), location_uri, ..Default::default() });
    staging.connect_client().call(&calls::CreateCatalog { request: CreateCatalogRequest { catalog } }).unwrap();

    for scope in [["--database", "fresh"], ["--catalog", "spark"]] {
        let event_id = get_last_event_id(&production);
        let (code, text) = run_copy(&staging, &production, &scope);
        assert!(code == 1 && text.contains("only --adopt lets it write to and drop the source's files"), "{text}");
        assert_eq!(get_last_event_id(&production), event_id);
        assert_report(run_copy(&staging, &production, &[scope[0], scope[1], "--adopt"]), 0, &[NO_DIFFERENCES_MESSAGE]);
    }
    get_table(&mut production.connect_client(), "fresh.t").unwrap();
}

#[test]
fn a_new_target_accepts_databases_incrementally_including_the_default() {
    let (source, target) = start_servers();
    create_database(&mut source.connect_client(), "other");
    for flags in [&["--database", "shop"][..], &["--database", "other"], &[]] {
        assert_report(run_copy(&source, &target, flags), 0, &[NO_DIFFERENCES_MESSAGE]);
    }
    assert_eq!(get_database(&target, "default"), get_database(&source, "default"));
}

#[test]
fn a_default_database_with_tables_is_not_relocated() {
    let (source, target) = (Server::start_on_sqlite(&[]), Server::start());
    create_table(&mut target.connect_client(), &build_table("default.own", "id int", ""));
    let original_database = get_database(&target, "default");
    assert_report(run_copy(&source, &target, &["--prune"]), 1, &["Databases 1 0 0 1"]);
    assert_eq!(get_database(&target, "default"), original_database);
    get_table(&mut target.connect_client(), "default.own").unwrap();
}

#[test]
fn tables_and_partitions_are_relocated_only_on_request() {
    let (source, target) = start_servers();
    assert_report(run_copy(&source, &target, &[]), 0, &[]);
    let mut client = source.connect_client();
    let build_location = |name: &str| Some(source.warehouse().join("shop.db").join(name).display().to_string());
    alter_table(&mut client, "shop.people", |table| table.sd.as_mut().unwrap().location = build_location("moved"));
    put_statistic(&mut client, "people", None, "hive", "id", 9);
    let mut moved_partition = get_partitions(&mut client, "shop.orders").unwrap().remove(0);
    moved_partition.sd.as_mut().unwrap().location = build_location("moved_partition");
    let (db_name, table_name, context) = ("shop".into(), "orders".into(), Default::default());
    client
        .call(&calls::AlterPartitionsWithEnvironmentContext {
            db_name,
            table_name,
            partitions: vec![moved_partition],
            context,
        })
        .unwrap();
    put_statistic(&mut client, "orders", Some("day=0"), "hive", "id", 9);

    let unchanged_counts = ["Tables and views 2 0 0 1", "Partitions 700 0 0 1", "Column statistics 1 0 0 1"];
    assert_report(run_copy(&source, &target, &["--prune"]), 1, &unchanged_counts);
    let relocated_counts = ["Tables and views 2 1 0 0", "Partitions 700 1 0 0", "Column statistics 2 2 0 0"];
    assert_report(run_copy(&source, &target, &["--relocate"]), 0, &relocated_counts);
}

#[test]
fn a_later_change_in_the_target_is_overwritten_only_with_prune() {
    let (source, target) = start_servers();
    let set_property = |server: &Server, key: &str, value: &str| {
        alter_table(&mut server.connect_client(), "shop.people", |table| {
            drop(table.parameters.insert(key.into(), value.into()))
        });
    };
    set_property(&source, "metadata_location", "file:/t/metadata/00009-a.metadata.json");
    assert_report(run_copy(&source, &target, &[]), 0, &[]);
    for (key, value) in
        [("metadata_location", "file:/t/metadata/00010-b.metadata.json"), ("transient_lastDdlTime", "4000000000")]
    {
        set_property(&target, key, value);
        let expected_error = format!(
            "table shop.people: differs in property {key}; the target's version is newer, and only --prune overwrites it"
        );
        assert_report(run_copy(&source, &target, &[]), 1, &[&expected_error]);
        assert_eq!(get_table(&mut target.connect_client(), "shop.people").unwrap().parameters[key], value);
        assert_report(run_copy(&source, &target, &["--prune"]), 0, &["Tables and views 2 1 0 0"]);
    }
}

#[test]
fn the_counts_include_the_contents_of_a_dropped_object() {
    let (source, target) = start_servers();
    let mut client = source.connect_client();
    put_statistic(&mut client, "people", None, "hive", "id", 9);
    put_statistic(&mut client, "orders", Some("day=1"), "hive", "id", 9);
    put_statistic(&mut client, "orders", Some("day=2"), "impala", "id", 9);
    mark_partition_loaded(&mut client, "2");
    grant_select(&mut client, "shop", "public", "ann", false);
    assert_report(run_copy(&source, &target, &[]), 0, &[]);

    let (db_name, table_name, part_name) = ("shop".into(), "orders".into(), "day=1".into());
    client.call(&calls::DropPartitionByName { db_name, table_name, part_name, delete_data: false }).unwrap();
    assert_report(run_copy(&source, &target, &["--prune"]), 0, &["Partitions 699 0 1 0", "Column statistics 2 0 1 0"]);

    client.call(&calls::DropDatabase { name: "shop".into(), delete_data: false, cascade: true }).unwrap();
    let expected_counts = [
        "Databases 1 0 1 0",
        "Tables and views 0 0 2 0",
        "Partitions 0 0 699 0",
        "Partition marks 0 0 1 0",
        "Column statistics 0 0 2 0",
        "Grants 1 0 1 0",
    ];
    assert_report(run_copy(&source, &target, &["--prune"]), 0, &expected_counts);
}

#[test]
fn a_partial_copy_gives_no_access_to_other_databases() {
    let (source, target) = start_servers();
    let (mut source_client, mut target_client) = (source.connect_client(), target.connect_client());
    for role in ["admin", "clerks", "shared", "unrelated"] {
        add_role(&mut source_client, role, "intern");
    }
    grant_select(&mut source_client, "shop", "clerks", "ann", false);
    grant_select(&mut source_client, "shop", "shared", "ann", false);
    add_role(&mut target_client, "shared", "bob");
    grant_select(&mut target_client, "default", "shared", "ann", false);

    let (code, text) = run_copy(&source, &target, &["--database", "shop"]);
    assert!(
        code == 1 && text.contains("intern in shared: is not in the target (the role has other privileges"),
        "{text}"
    );
    assert_eq!(target_client.call(&calls::GetRoleNames {}).unwrap(), ["admin", "clerks", "public", "shared"]);
    assert_eq!(["admin", "clerks", "shared"].map(|role| list_members(&target, role).join(",")), ["", "intern", "bob"]);
}

#[test]
fn replacing_a_grant_preserves_the_grant_of_another_grantor() {
    let (source, target) = start_servers();
    assert_report(run_copy(&source, &target, &[]), 0, &[]);
    grant_select(&mut source.connect_client(), "shop", "public", "ann", true);
    grant_select(&mut target.connect_client(), "shop", "public", "ann", false);
    grant_select(&mut target.connect_client(), "shop", "public", "bob", false);
    let expected_line =
        "grant of SELECT on shop to role public by bob: is only in the target, from which --prune would drop it";
    assert_report(run_copy(&source, &target, &[]), 1, &["Grants 2 1 0 1", expected_line]);
    assert_report(run_copy(&source, &target, &["--prune"]), 0, &["Grants 2 0 1 0"]);
}
