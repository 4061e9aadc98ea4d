//! Commands for metadata attached to tables: constraints, statistics, privileges and events.

use skep::wire::ClientError;
use skep::wire::calls::*;
use skep::wire::hive::*;

use super::{Args, Output, Script, split_name};

pub fn run_command(script: &mut Script, command: &str, args: &Args) -> Option<Output> {
    Some(match command {
        "primary_key" | "foreign_key" | "not_null" => add_constraint(script, command, args),
        "drop_constraint" => {
            let ((db_name, table_name), constraintname) = (args.parse_table_name(), args.positionals[1].clone());
            script.run_call(DropConstraint {
                request: DropConstraintRequest { db_name, table_name, constraintname, cat_name: None },
            })
        }
        "constraints" => list_constraints(script, args),
        "set_statistics" => set_statistics(script, args),
        "statistics" => get_statistics(script, args),
        "create_role" => {
            script.run_call(CreateRole { role: Role { role_name: args.positionals[0].clone(), ..Default::default() } })
        }
        "drop_role" => script.run_call(DropRole { role_name: args.positionals[0].clone() }),
        "grant_role" => {
            let (principal_type, principal_name) = parse_principal(args);
            script.run_call(GrantRole {
                role_name: args.positionals[0].clone(),
                principal_name,
                principal_type,
                ..Default::default()
            })
        }
        "grant" => script.run_call(GrantPrivileges { privileges: build_privilege_bag(args) }),
        "revoke" => script.run_call(RevokePrivileges { privileges: build_privilege_bag(args) }),
        "privileges" => list_privileges(script, args),
        "events" => list_events(script, args),
        _ => return None,
    })
}

fn add_constraint(script: &mut Script, kind: &str, args: &Args) -> Output {
    let ((db_name, table_name), name) = (args.parse_table_name(), args.get_text("name"));
    let columns = args.positionals[1..].iter().cloned().zip(1..);
    let (pktable_db, pktable_name) = split_name(&args.get_text("to"));
    let key = SqlPrimaryKey {
        db_name: db_name.clone(),
        table_name: table_name.clone(),
        pk_name: name.clone(),
        ..Default::default()
    };
    let not_null_constraint = SqlNotNullConstraint {
        db_name: db_name.clone(),
        table_name: table_name.clone(),
        nn_name: name.clone(),
        ..Default::default()
    };
    let foreign_key = SqlForeignKey {
        pktable_db,
        pktable_name,
        fktable_db: db_name,
        fktable_name: table_name,
        fk_name: name,
        ..Default::default()
    };
    match kind {
        "primary_key" => {
            let primary_key_cols =
                columns.map(|(column_name, key_seq)| SqlPrimaryKey { column_name, key_seq, ..key.clone() }).collect();
            script.run_call(AddPrimaryKey { request: AddPrimaryKeyRequest { primary_key_cols } })
        }
        "not_null" => {
            let not_null_constraint_cols = columns
                .map(|(column_name, _)| SqlNotNullConstraint { column_name, ..not_null_constraint.clone() })
                .collect();
            script.run_call(AddNotNullConstraint { request: AddNotNullConstraintRequest { not_null_constraint_cols } })
        }
        _ => {
            let build_key = |(fkcolumn_name, key_seq)| SqlForeignKey {
                fkcolumn_name,
                key_seq,
                pkcolumn_name: args.get_text("column"),
                ..foreign_key.clone()
            };
            script.run_call(AddForeignKey {
                request: AddForeignKeyRequest { foreign_key_cols: columns.map(build_key).collect() },
            })
        }
    }
}

fn list_constraints(script: &mut Script, args: &Args) -> Output {
    let (db_name, table_name) = args.parse_table_name();
    let request = AllTableConstraintsRequest { db_name, table_name, cat_name: None };
    let constraints = script.call(GetAllTableConstraints { request })?.all_table_constraints;
    let primary_key_lines = constraints
        .primary_keys
        .unwrap()
        .into_iter()
        .map(|key| format!("{}: key {}.{}", key.pk_name, key.table_name, key.column_name));
    let not_null_lines = constraints
        .not_null_constraints
        .unwrap()
        .into_iter()
        .map(|constraint| format!("{}: not null {}", constraint.nn_name, constraint.column_name));
    let foreign_key_lines = constraints.foreign_keys.unwrap().into_iter();
    let foreign_key_lines = foreign_key_lines.map(|key| {
        format!(
            "{}: {} refers to {}.{} ({})",
            key.fk_name, key.fkcolumn_name, key.pktable_name, key.pkcolumn_name, key.pk_name
        )
    });
    Ok(primary_key_lines.chain(not_null_lines).chain(foreign_key_lines).collect())
}

/// Sets column statistics. `args` has the table, the column, the low value and the high value.
fn set_statistics(script: &mut Script, args: &Args) -> Output {
    let ((db_name, table_name), part_name) = (args.parse_table_name(), args.get("partition"));
    let [low_value, high_value] = [2, 3].map(|index| args.positionals[index].parse().ok());
    let stats_data = ColumnStatisticsData::LongStats(LongColumnStatsData {
        low_value,
        high_value,
        num_nulls: 1,
        ..Default::default()
    });
    let statistics = ColumnStatistics {
        stats_desc: ColumnStatisticsDesc {
            is_tbl_level: part_name.is_none(),
            db_name,
            table_name,
            part_name,
            ..Default::default()
        },
        stats_obj: vec![ColumnStatisticsObj {
            col_name: args.positionals[1].clone(),
            col_type: "int".into(),
            stats_data,
        }],
        ..Default::default()
    };
    let request =
        SetPartitionsStatsRequest { col_stats: vec![statistics], need_merge: args.is_flag_set("merge"), engine: None };
    script.run_call(SetAggrStatsFor { request })
}

/// Returns column statistics. `args` has the table, the column, and optionally the partitions to aggregate.
fn get_statistics(script: &mut Script, args: &Args) -> Output {
    let ((db_name, table_name), col_names) = (args.parse_table_name(), vec![args.positionals[1].clone()]);
    let (column_stats, source) = if args.positionals.len() == 2 {
        let request = TableStatsRequest { db_name, table_name, col_names, ..Default::default() };
        (script.call(GetTableStatisticsReq { request })?.table_stats, "the table".into())
    } else {
        let request = PartitionsStatsRequest {
            db_name,
            table_name,
            col_names,
            part_names: args.positionals[2..].to_vec(),
            ..Default::default()
        };
        script
            .call(GetAggrStatsFor { request })
            .map(|aggregate| (aggregate.col_stats, format!("{} partitions", aggregate.parts_found)))?
    };
    Ok(vec![match column_stats.first().map(|column| &column.stats_data) {
        Some(ColumnStatisticsData::LongStats(stats)) => {
            format!(
                "{} to {} with {} nulls in {source}",
                stats.low_value.unwrap(),
                stats.high_value.unwrap(),
                stats.num_nulls
            )
        }
        _ => "none".into(),
    }])
}

fn parse_principal(args: &Args) -> (Option<PrincipalType>, String) {
    let kinds = [("user", PrincipalType::USER), ("group", PrincipalType::GROUP), ("role", PrincipalType::ROLE)];
    kinds.into_iter().find_map(|(key, kind)| Some((Some(kind), args.get(key)?))).unwrap_or_default()
}

fn build_object_ref(args: &Args) -> HiveObjectRef {
    let (db_name, object_name) = args.parse_table_name();
    HiveObjectRef { object_type: Some(HiveObjectType::TABLE), db_name, object_name, ..Default::default() }
}

fn build_privilege_bag(args: &Args) -> PrivilegeBag {
    let (principal_type, principal_name) = parse_principal(args);
    let grant_info = Some(PrivilegeGrantInfo { privilege: args.positionals[1].clone(), ..Default::default() });
    PrivilegeBag {
        privileges: vec![HiveObjectPrivilege {
            hive_object: Some(build_object_ref(args)),
            principal_name,
            principal_type,
            grant_info,
            authorizer: None,
        }],
    }
}

fn list_privileges(script: &mut Script, args: &Args) -> Output {
    let call = GetPrivilegeSet {
        hive_object: build_object_ref(args),
        user_name: args.get_text("user"),
        group_names: args.get("group").into_iter().collect(),
    };
    let privilege_set = script.call(call)?;
    let holders = privilege_set
        .user_privileges
        .into_iter()
        .chain(privilege_set.group_privileges)
        .chain(privilege_set.role_privileges);
    Ok(holders
        .flat_map(|(holder, grants)| {
            grants.into_iter().map(move |grant| format!("{} through {holder}", grant.privilege))
        })
        .collect())
}

fn list_events(script: &mut Script, args: &Args) -> Result<Vec<String>, ClientError> {
    let request = NotificationEventRequest { last_event: args.positionals[0].parse().unwrap(), ..Default::default() };
    let format_event = |event: NotificationEvent| {
        let message = if args.is_flag_set("messages") { format!(" {}", event.message) } else { String::new() };
        format!(
            "{} {} {}.{}{message}",
            event.event_id,
            event.event_type,
            event.db_name.unwrap_or_default(),
            event.table_name.unwrap_or_default()
        )
    };
    Ok(script.call(GetNextNotification { request })?.events.into_iter().map(format_event).collect())
}
