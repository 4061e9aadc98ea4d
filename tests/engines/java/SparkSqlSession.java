import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.spark.metrics.source.HiveCatalogMetrics;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Spark SQL with Hive support, configured by "spark.*" system properties. Adds "!fetched". */
public class SparkSqlSession extends Session {
  private final SparkSession spark = SparkSession.builder().enableHiveSupport().getOrCreate();

  public static void main(String[] arguments) {
    new SparkSqlSession().serve();
  }

  @Override
  List<List<Object>> run(String statement, int maxRows) {
    if (statement.equals("!fetched")) {
      Object count = HiveCatalogMetrics.METRIC_PARTITIONS_FETCHED().getCount();
      return Collections.singletonList(Collections.singletonList(count));
    }
    List<List<Object>> rows = new ArrayList<>();
    for (Row row : spark.sql(statement).collectAsList()) {
      List<Object> fields = new ArrayList<>();
      for (int i = 0; i < row.size(); i++) {
        fields.add(row.get(i));
      }
      rows.add(fields);
    }
    return rows.subList(0, Math.min(maxRows, rows.size()));
  }
}
