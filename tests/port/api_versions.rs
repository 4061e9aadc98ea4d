//! The old and new forms of a call return the same result, on one port.

use skep::wire::calls::*;
use skep::wire::hive::*;

use crate::support::*;

#[test]
fn every_form_reads_the_same_table_and_partitions() {
    let server = Server::start();
    let mut client = server.connect_client();
    let new_table = build_table("default.t", "id int", "p string");
    client
        .call(&CreateTableReq { request: CreateTableRequest { table: new_table.clone(), ..Default::default() } })
        .unwrap();
    client
        .call(&AddPartitions { partitions: ["a", "b%"].map(|value| build_partition(&new_table, &[value])).into() })
        .unwrap();
    let (get_database_name, get_upper_case_name) = (|| "@hive#Default".to_owned(), || "T".to_owned());

    let stored_table = get_table(&mut client, "default.t").unwrap();
    let request =
        GetTableRequest { db_name: get_database_name(), table_name: get_upper_case_name(), ..Default::default() };
    assert_eq!(client.call(&GetTableReq { request }).unwrap().table, stored_table);
    let names = Some(to_strings(&["T", "none", "t"]));
    assert_eq!(
        client.call(&GetTableObjectsByName { db_name: get_database_name(), table_names: names }).unwrap(),
        std::slice::from_ref(&stored_table)
    );
    let request =
        GetTablesRequest { db_name: get_database_name(), tables_pattern: Some("*".into()), ..Default::default() };
    assert_eq!(client.call(&GetTableObjectsByNameReq { request }).unwrap().tables, [stored_table]);

    let all_partitions = get_partitions(&mut client, "default.t").unwrap();
    let request =
        PartitionsRequest { db_name: get_database_name(), table_name: get_upper_case_name(), ..Default::default() };
    assert_eq!(client.call(&GetPartitionsReq { request }).unwrap().partitions, all_partitions);
    let request = GetPartitionsByNamesRequest {
        db_name: get_database_name(),
        table_name: get_upper_case_name(),
        names: to_strings(&["p=a", "p=b%25"]),
        ..Default::default()
    };
    assert_eq!(client.call(&GetPartitionsByNamesReq { request }).unwrap().partitions, all_partitions);
    let request =
        GetPartitionsRequest { db_name: get_database_name(), table_name: get_upper_case_name(), ..Default::default() };
    assert_eq!(
        client
            .call(&GetPartitionsWithSpecs { request })
            .unwrap()
            .partition_spec
            .remove(0)
            .partition_list
            .unwrap()
            .partitions,
        all_partitions
    );
    assert_eq!(
        client
            .call(&GetPartitionByName {
                db_name: get_database_name(),
                table_name: get_upper_case_name(),
                part_name: "p=b%25".into()
            })
            .unwrap(),
        all_partitions[1]
    );

    // Only the methods added in Hive 4 treat `_` as a wildcard.
    let build_filter = || "p like '_'".to_owned();
    assert_eq!(
        client
            .call(&GetPartitionsByFilter {
                db_name: get_database_name(),
                table_name: get_upper_case_name(),
                filter: build_filter(),
                limit: -1
            })
            .unwrap(),
        []
    );
    let request = GetPartitionsByFilterRequest {
        db_name: get_database_name(),
        table_name: get_upper_case_name(),
        filter: build_filter(),
        ..Default::default()
    };
    assert_eq!(client.call(&GetPartitionsByFilterReq { request }).unwrap(), all_partitions[..1]);
}

#[test]
fn a_projection_returns_the_requested_fields() {
    let server = Server::start();
    let mut client = server.connect_client();
    let new_table = build_table("default.t", "id int", "p string");
    create_table(&mut client, &new_table);
    let parameters = ["keep.a", "keep.b", "other"].map(|key| (key.into(), "v".into())).into();
    client.call(&AddPartition { partition: Partition { parameters, ..build_partition(&new_table, &["a"]) } }).unwrap();
    let mut project_fields = |fields: &[&str]| {
        let (include_param_key_pattern, exclude_param_key_pattern) = ("keep%".into(), "%b".into());
        let projection_spec = Some(GetProjectionsSpec {
            field_list: to_strings(fields),
            include_param_key_pattern,
            exclude_param_key_pattern,
        });
        let request = GetPartitionsRequest {
            db_name: "default".into(),
            table_name: "t".into(),
            projection_spec,
            ..Default::default()
        };
        client
            .call(&GetPartitionsWithSpecs { request })
            .map(|mut response| response.partition_spec.remove(0).partition_list.unwrap().partitions.remove(0))
    };
    let Partition { values, parameters, sd, .. } = project_fields(&["parameters", "sd.location"]).unwrap();
    assert!(values.is_empty() && parameters.keys().eq(["keep.a"]));
    assert!(sd.is_some_and(|sd| sd.cols.is_empty() && sd.location.unwrap().ends_with("/t/p=a")));
    assert!(project_fields(&["colour"]).unwrap_err().to_string().contains("\"colour\" is not a field"));
}

#[test]
fn an_undecodable_expression_falls_back_to_the_client_and_drops_nothing() {
    let server = Server::start();
    let mut client = server.connect_client();
    let new_table = build_table("default.t", "id int", "p string");
    create_table(&mut client, &new_table);
    client.call(&AddPartition { partition: build_partition(&new_table, &["a"]) }).unwrap();
    let (db_name, table_name, expr) =
        ("default".to_owned(), "t".to_owned(), bytes::Bytes::from_static(b"\x01\x00\xfe\xff"));

    let request = PartitionsByExprRequest {
        db_name: db_name.clone(),
        table_name: table_name.clone(),
        expr: expr.clone(),
        ..Default::default()
    };
    assert!(client.call(&GetPartitionsByExpr { request }).unwrap_err().is_unknown_method());
    let partitions = RequestPartsSpec::Exprs(vec![DropPartitionsExpr { expr }]);
    let result = client.call(&DropPartitionsReq {
        request: DropPartitionsRequest { db_name, table_name, partitions, ..Default::default() },
    });
    assert_eq!(result.unwrap_err().exception(), Some(Exception::Meta));
    assert_eq!(get_partitions(&mut client, "default.t").unwrap().len(), 1);
}

#[test]
fn unsupported_features_return_empty_results_or_errors() {
    let server = Server::start();
    let mut client = server.connect_client();
    assert!(client.call(&GetOpenTxns {}).unwrap().open_txns.is_empty());
    assert!(client.call(&ShowCompact::default()).unwrap().compacts.is_empty());
    assert!(client.call(&OpenTxns::default()).unwrap_err().to_string().contains("does not support ACID transactions"));
    assert!(
        client
            .call(&CreateResourcePlan::default())
            .unwrap_err()
            .to_string()
            .contains("does not support workload management")
    );
}

#[test]
fn a_catalog_prefix_inside_a_struct_is_parsed_and_not_stored() {
    let server = Server::start();
    let mut client = server.connect_client();
    let table = Table { db_name: "@hive#Default".into(), ..build_table("default.t", "id int", "p string") };
    create_table(&mut client, &table);
    let partition = Partition { db_name: table.db_name.clone(), ..build_partition(&table, &["a"]) };
    client.call(&AddPartition { partition }).unwrap();
    assert_eq!(get_table(&mut client, "default.t").unwrap().db_name, "default");
    assert_eq!(get_partitions(&mut client, "default.t").unwrap()[0].db_name, "default");
}
