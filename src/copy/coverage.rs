//! Reports the metadata that is neither copied nor compared, so that the report states the scope of the comparison.

use super::types::{Kind, Result};
use super::worker::CopyWorker;
use crate::table::TableName;
use crate::text::format_count;
use crate::wire::Call;
use crate::wire::calls::*;
use crate::wire::hive::{ListPackageRequest, ListStoredProcedureRequest};

impl CopyWorker<'_> {
    /// Records that `subject` was not compared for `table`, or for all tables if `table` is `None`.
    pub fn record_uncompared_subject(&self, subject: String, table: Option<&TableName>) {
        self.job.report.lock().uncompared.entry(subject).or_default().extend(table.map(TableName::to_string));
    }

    pub fn report_coverage(&mut self) -> Result<()> {
        let (is_from_hive, is_to_hive) = (!self.source.is_skep(), !self.target.is_skep());
        let subjects = [
            (true, "locks, notifications and delegation tokens"),
            (true, "the owners of roles, and the times of grants and statistics"),
            (!self.job.options.databases.is_empty(), "other databases"),
            (!self.is_whole_metastore(), "global grants, and roles without a grant on the copied databases"),
            (is_from_hive, "transactions, scheduled queries and resource plans"),
            (is_from_hive || is_to_hive, "distinct-count sketches, where Hive omits them"),
            (is_to_hive, "creation times and file counts, which Hive sets itself"),
        ];
        for (_, subject) in subjects.into_iter().filter(|(is_applicable, _)| *is_applicable) {
            self.record_uncompared_subject(subject.into(), None);
        }
        if !is_from_hive {
            self.report_history()?;
        }
        if self.job.options.databases.is_empty() {
            self.report_other_catalogs()?;
            self.report_unsupported_objects()?;
        }
        Ok(())
    }

    fn report_history(&mut self) -> Result<()> {
        let call = SkepCountDroppedTables {
            cat_name: self.source.get_catalog_field(),
            db_names: self.list_selected_databases(),
        };
        let contents = match self.source.call_extension(&call)? {
            Some(0) => "table history".into(),
            Some(count) => format!("table history, its trash and {}", format_count(count, "dropped table")),
            None => "table history, its trash and its dropped tables".into(),
        };
        self.job.report.lock().notes.push(format!(
            "A copy does not include the source's {contents}. To move a whole store, use `skep backup` and --load-into."
        ));
        Ok(())
    }

    fn report_other_catalogs(&mut self) -> Result<()> {
        if self.source.has_default_catalog() {
            let catalogs = self.source.call_if_supported(&GetCatalogs {})?.unwrap_or_default().names;
            let other_catalogs = catalogs.iter().filter(|catalog| *catalog != self.source.get_catalog_name());
            let notes = other_catalogs
                .map(|catalog| format!("The source also has the catalog {catalog}: copy it with --catalog {catalog}"));
            self.job.report.lock().notes.extend(notes);
        }
        Ok(())
    }

    fn report_unsupported_objects(&mut self) -> Result<()> {
        let cat_name = self.source.get_catalog_field();
        let list_procedures_call =
            GetAllStoredProcedures { request: ListStoredProcedureRequest { cat_name: cat_name.clone() } };
        let list_packages_call = GetAllPackages { request: ListPackageRequest { cat_name } };
        self.report_listed_objects("data connector", &GetDataconnectors {})?;
        self.report_listed_objects("stored procedure", &list_procedures_call)?;
        self.report_listed_objects("package", &list_packages_call)
    }

    fn report_listed_objects(&mut self, kind: &str, list_call: &impl Call<Output = Vec<String>>) -> Result<()> {
        let names =
            self.try_operation(Kind::Other, &format!("{kind}s"), |worker| worker.source.call_if_supported(list_call))?;
        for name in names.flatten().unwrap_or_default() {
            self.record_error(Kind::Other, &format!("{kind} {name}"), "is of a kind that Skep does not store".into());
        }
        Ok(())
    }
}
