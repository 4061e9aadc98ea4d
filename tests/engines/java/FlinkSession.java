import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;

/** Flink SQL, from 1.12 on. Adds SET, which Flink leaves to its clients, and "!reset MODE". */
public class FlinkSession extends Session {
  private static final Pattern SET = Pattern.compile("(?i)SET\\s+'(.*?)'\\s*=\\s*'(.*)'");

  private TableEnvironment tables = environment(false);

  public static void main(String[] arguments) {
    new FlinkSession().serve();
  }

  private static TableEnvironment environment(boolean streaming) {
    EnvironmentSettings.Builder settings = EnvironmentSettings.newInstance();
    TableEnvironment tables =
        TableEnvironment.create(
            (streaming ? settings.inStreamingMode() : settings.inBatchMode()).build());
    Configuration configuration = tables.getConfig().getConfiguration();
    configuration.setString("parallelism.default", "1");
    configuration.setString("table.exec.resource.default-parallelism", "1");
    configuration.setString("table.exec.hive.infer-source-parallelism", "false");
    configuration.setString("restart-strategy", "none");
    configuration.setString("rest.bind-address", "127.0.0.1");
    configuration.setString("jobmanager.bind-host", "127.0.0.1");
    configuration.setString("taskmanager.bind-host", "127.0.0.1");
    // Paimon's and Hadoop's static caches outlive a job's class loader.
    configuration.setString("classloader.check-leaked-classloader", "false");
    return tables;
  }

  @Override
  List<List<Object>> run(String statement, int maxRows) throws Exception {
    List<List<Object>> rows = new ArrayList<>();
    Matcher set = SET.matcher(statement);
    if (set.matches()) {
      tables.getConfig().getConfiguration().setString(set.group(1), set.group(2));
    } else if (statement.startsWith("!reset ")) {
      tables = environment(statement.endsWith("streaming"));
    } else {
      // An INSERT's only row arrives when its job ends.
      CloseableIterator<Row> result = tables.executeSql(statement).collect();
      while (rows.size() < maxRows && result.hasNext()) {
        rows.add(fields(result.next()));
      }
      // Closing cancels the job, and fails if it has ended.
      if (rows.size() == maxRows) {
        result.close();
      }
    }
    return rows;
  }

  private static List<Object> fields(Row row) {
    List<Object> fields = new ArrayList<>();
    for (int i = 0; i < row.getArity(); i++) {
      fields.add(row.getField(i));
    }
    return fields;
  }
}
