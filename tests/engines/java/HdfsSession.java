import java.io.File;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.security.PrivilegedExceptionAction;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.security.UserGroupInformation;

/**
 * Hadoop's mini-cluster with two name nodes and permissions on, and a client of it. A statement is a
 * user, a verb and its arguments, with tabs between them.
 */
public class HdfsSession extends Session {
  private final MiniDFSCluster cluster;
  private int active = 0;

  HdfsSession(File directory) throws Exception {
    Configuration conf = new HdfsConfiguration();
    conf.set("dfs.replication", "1");
    conf.set("dfs.datanode.hostname", "127.0.0.1");
    MiniDFSNNTopology topology = MiniDFSNNTopology.simpleHATopology();
    cluster = new MiniDFSCluster.Builder(conf, directory).nnTopology(topology).build();
    cluster.transitionToActive(active);
    cluster.waitActive(active);
    for (String user : Arrays.asList("alice", "bob")) {
      UserGroupInformation.createUserForTesting(user, new String[] {"analysts"});
    }
  }

  public static void main(String[] arguments) throws Exception {
    new HdfsSession(new File(arguments[0])).serve();
  }

  @Override
  List<List<Object>> run(String statement, int maxRows) throws Exception {
    String[] words = statement.split("\t", -1);
    List<List<Object>> rows = new ArrayList<>();
    switch (words[1]) {
      case "ports":
        rows.add(Arrays.asList(cluster.getNameNodePort(0), cluster.getNameNodePort(1)));
        return rows;
      case "fail-over":
        cluster.transitionToStandby(active);
        active = 1 - active;
        cluster.transitionToActive(active);
        return rows;
      default:
        PrivilegedExceptionAction<FileSystem> open =
            () -> FileSystem.newInstance(cluster.getURI(active), new Configuration());
        try (FileSystem files = UserGroupInformation.createRemoteUser(words[0]).doAs(open)) {
          work(files, new Path(null, null, words[2]), words, rows);
        }
        return rows;
    }
  }

  private static void work(FileSystem files, Path path, String[] words, List<List<Object>> rows)
      throws Exception {
    switch (words[1]) {
      case "status":
        if (files.exists(path)) {
          FileStatus status = files.getFileStatus(path);
          rows.add(Arrays.asList(status.getOwner(), status.getGroup(), status.getPermission().toShort()));
        }
        break;
      case "list":
        for (FileStatus status : files.listStatus(path)) {
          rows.add(Arrays.asList(status.getPath().getName()));
        }
        break;
      case "make":
        files.mkdirs(path);
        files.setOwner(path, words[3], words[4]);
        files.setPermission(path, new FsPermission(Short.parseShort(words[5])));
        break;
      case "write":
        try (OutputStream file = files.create(path)) {
          file.write(words[3].getBytes(StandardCharsets.UTF_8));
        }
        break;
      case "read":
        byte[] bytes = new byte[(int) files.getFileStatus(path).getLen()];
        try (FSDataInputStream file = files.open(path)) {
          file.readFully(bytes);
        }
        rows.add(Arrays.asList(new String(bytes, StandardCharsets.UTF_8)));
        break;
      default:
        throw new IllegalArgumentException(words[1]);
    }
  }
}
