import java.nio.file.Files;
import java.nio.file.Paths;
import java.sql.Connection;
import java.sql.DriverManager;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.conf.MetastoreConf;

/** Hive 4's metastore on a database made by Hive's schema script. Usage: PORT SCRIPT */
public class Hive4Metastore {
  public static void main(String[] arguments) throws Throwable {
    String script = new String(Files.readAllBytes(Paths.get(arguments[1])), "UTF-8");
    String url = MetastoreConf.newMetastoreConf().get("javax.jdo.option.ConnectionURL");
    try (Connection database = DriverManager.getConnection(url)) {
      for (String statement : script.replaceAll("--.*", "").trim().split(";")) {
        database.createStatement().execute(statement);
      }
    }
    HiveMetaStore.main(new String[] {"-p", arguments[0]});
  }
}
