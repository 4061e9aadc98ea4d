import java.io.File;
import java.util.Collections;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;

/**
 * Hadoop's mini-cluster, secured as the site files on the class path say. A statement is "port", or
 * a path, whose owner it gives.
 */
public class KerberosHdfsSession extends Session {
  private final MiniDFSCluster cluster;

  KerberosHdfsSession(File directory) throws Exception {
    Configuration conf = new HdfsConfiguration();
    cluster = new MiniDFSCluster.Builder(conf, directory).build();
    cluster.getFileSystem().setPermission(new Path("/"), new FsPermission((short) 0777));
  }

  public static void main(String[] arguments) throws Exception {
    new KerberosHdfsSession(new File(arguments[0])).serve();
  }

  @Override
  List<List<Object>> run(String statement, int maxRows) throws Exception {
    Object answer =
        statement.equals("port")
            ? cluster.getNameNodePort()
            : cluster.getFileSystem().getFileStatus(new Path(statement)).getOwner();
    return Collections.singletonList(Collections.singletonList(answer));
  }
}
