import java.util.Collections;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.hive.HiveCatalog;

/**
 * Arguments: URI, DATABASE.TABLE, WRITER, WRITERS, COMMITS. Once all writers have started, appends
 * the data files "WRITER-COMMIT.parquet", one to a commit. The files themselves are never written.
 */
public class IcebergCommits {
  public static void main(String[] arguments) throws Exception {
    Table table = catalog(arguments[0]).loadTable(TableIdentifier.parse(arguments[1]));
    String writer = arguments[2];
    table.updateProperties().set("started." + writer, "true").commit();
    awaitWriters(table, Integer.parseInt(arguments[3]));

    for (int commit = 0; commit < Integer.parseInt(arguments[4]); commit++) {
      DataFile file =
          DataFiles.builder(table.spec())
              .withPath(table.location() + "/data/" + writer + "-" + commit + ".parquet")
              .withFileSizeInBytes(1)
              .withRecordCount(1)
              .build();
      table.newFastAppend().appendFile(file).commit();
    }
    System.exit(0);
  }

  private static HiveCatalog catalog(String uri) {
    Configuration conf = new Configuration();
    conf.set("iceberg.hive.lock-check-min-wait-ms", "5");
    conf.set("iceberg.hive.lock-check-max-wait-ms", "50");
    HiveCatalog catalog = new HiveCatalog();
    catalog.setConf(conf);
    catalog.initialize("skep", Collections.singletonMap("uri", uri));
    return catalog;
  }

  private static void awaitWriters(Table table, int writers) throws InterruptedException {
    for (int attempt = 0; attempt < 1200; attempt++) {
      table.refresh();
      if (table.properties().keySet().stream().filter(k -> k.startsWith("started.")).count()
          == writers) {
        return;
      }
      Thread.sleep(50);
    }
    throw new IllegalStateException("a writer did not start, or its first commit was lost");
  }
}
