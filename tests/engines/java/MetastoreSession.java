import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.security.PrivilegedExceptionAction;
import java.util.Collections;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.metastore.HiveMetaStoreClient;
import org.apache.hadoop.hive.metastore.api.Database;
import org.apache.hadoop.hive.metastore.conf.MetastoreConf;
import org.apache.hadoop.hive.metastore.security.DelegationTokenIdentifier;
import org.apache.hadoop.hive.metastore.utils.SecurityUtils;
import org.apache.hadoop.security.UserGroupInformation;

/**
 * Hive's own metastore client. Each statement is a command and its arguments on one line, and then
 * a setting on each further line. It logs in afresh, as its settings say. Three are this class's
 * own: "principal" with "keytab", and "token".
 */
public class MetastoreSession extends Session {
  public static void main(String[] arguments) {
    new MetastoreSession().serve();
  }

  @Override
  List<List<Object>> run(String statement, int maxRows) throws Exception {
    String[] lines = statement.split("\n");
    Configuration settings = MetastoreConf.newMetastoreConf();
    settings.set("metastore.connect.retries", "1");
    settings.set("metastore.client.connect.retry.delay", "0s");
    for (int i = 1; i < lines.length; i++) {
      String[] setting = lines[i].split("=", 2);
      settings.set(setting[0], setting[1]);
    }
    PrivilegedExceptionAction<Object> call =
        () -> {
          try (HiveMetaStoreClient client = new HiveMetaStoreClient(settings)) {
            return call(client, lines[0].split(" "));
          }
        };
    return Collections.singletonList(Collections.singletonList(user(settings).doAs(call)));
  }

  private static UserGroupInformation user(Configuration settings) throws Exception {
    if (settings.get("keytab") != null) {
      settings.set("hadoop.security.authentication", "kerberos");
      UserGroupInformation.setConfiguration(settings);
      return UserGroupInformation.loginUserFromKeytabAndReturnUGI(
          settings.get("principal"), settings.get("keytab"));
    }
    UserGroupInformation user = UserGroupInformation.createRemoteUser("claimed");
    if (settings.get("token") != null) {
      settings.set("metastore.token.signature", "metastore");
      SecurityUtils.setTokenStr(user, settings.get("token"), "metastore");
      // Flink and Spark read the identifier, to learn when the token was issued.
      byte[] identifier = user.getTokens().iterator().next().getIdentifier();
      new DelegationTokenIdentifier().readFields(new DataInputStream(new ByteArrayInputStream(identifier)));
    }
    return user;
  }

  private static Object call(HiveMetaStoreClient client, String[] words) throws Exception {
    switch (words[0]) {
      case "create":
        // Several frames long, in both directions.
        String description = String.join("", Collections.nCopies(100_000, "数据"));
        client.createDatabase(new Database(words[1], description, null, null));
        return client.getDatabase(words[1]).getDescription().equals(description);
      case "list":
        return client.getAllDatabases().size();
      case "issue":
        return client.getDelegationToken(words[1], words[2]);
      case "renew":
        return client.renewDelegationToken(words[1]);
      case "cancel":
        client.cancelDelegationToken(words[1]);
        return null;
      default:
        throw new IllegalArgumentException(words[0]);
    }
  }
}
