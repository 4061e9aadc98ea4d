import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.io.CompactIncrement;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.io.DataIncrement;
import org.apache.paimon.manifest.FileSource;
import org.apache.paimon.stats.SimpleStats;
import org.apache.paimon.table.FileStoreTableFactory;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;

/**
 * Commits one file to each of a table's integer partitions, many times over, through Paimon 0.9.
 * The manifests are real; the data files that they name are never written.
 *
 * <p>Arguments: the table's directory, the number of partitions, and the number of commits.
 */
public class ManyFiles {
  public static void main(String[] arguments) throws Exception {
    Table table = FileStoreTableFactory.create(LocalFileIO.create(), new Path(arguments[0]));
    for (int commit = 0; commit < Integer.parseInt(arguments[2]); commit++) {
      List<CommitMessage> messages = new ArrayList<>();
      for (int partition = 0; partition < Integer.parseInt(arguments[1]); partition++) {
        messages.add(oneFileIn(BinaryRow.singleColumn(partition)));
      }
      try (BatchTableCommit committer = table.newBatchWriteBuilder().newCommit()) {
        committer.commit(messages);
      }
    }
    System.exit(0);
  }

  private static CommitMessage oneFileIn(BinaryRow partition) {
    String name = "data-" + UUID.randomUUID() + "-0.parquet";
    DataFileMeta file =
        DataFileMeta.forAppend(name, 1000, 10, SimpleStats.EMPTY_STATS, 0, 9, 0, FileSource.APPEND);
    List<DataFileMeta> none = Collections.emptyList();
    DataIncrement added = new DataIncrement(Collections.singletonList(file), none, none);
    return new CommitMessageImpl(partition, 0, added, CompactIncrement.emptyIncrement());
  }
}
