import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.ql.DriverFactory;
import org.apache.hadoop.hive.ql.IDriver;
import org.apache.hadoop.hive.ql.session.SessionState;

/** Hive 4's compiler and executor, which HiveServer2 wraps, called directly. */
public class HiveDriverSession extends Session {
  private final HiveConf conf = new HiveConf();

  public static void main(String[] arguments) {
    HiveDriverSession session = new HiveDriverSession();
    SessionState.start(session.conf).setIsHiveServerQuery(true);
    session.serve();
  }

  @Override
  List<List<Object>> run(String statement, int maxRows) throws Exception {
    List<List<Object>> rows = new ArrayList<>();
    if (statement.startsWith("SET ")) {
      String[] setting = statement.substring("SET ".length()).split("=", 2);
      conf.set(setting[0], setting[1]);
      return rows;
    }
    try (IDriver driver = DriverFactory.newDriver(conf)) {
      driver.run(statement);
      List<Object> results = new ArrayList<>();
      while (results.size() < maxRows && driver.getResults(results)) {}
      for (Object row : results) {
        // A query gives arrays of values, and other statements give lines of text.
        Object[] values = row instanceof String ? ((String) row).split("\t", -1) : (Object[]) row;
        rows.add(Arrays.asList(values));
      }
    }
    return rows;
  }
}
