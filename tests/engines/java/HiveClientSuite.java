import java.io.File;
import java.io.PrintStream;
import java.util.Scanner;
import org.junit.runner.Description;
import org.junit.runner.JUnitCore;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;

/**
 * Runs JUnit classes, each against its own server. Reads lines "CLASS TAB URI TAB WAREHOUSE".
 *
 * <p>Answers each with a line "OUTCOME TAB Class.method TAB MESSAGE" for whatever happens to a test,
 * and then an empty line. The last line about a test is its result.
 */
public class HiveClientSuite extends RunListener {
  private final PrintStream report;

  private HiveClientSuite(PrintStream report) {
    this.report = report;
  }

  public static void main(String[] arguments) throws Exception {
    PrintStream report = System.out;
    System.setOut(System.err);
    JUnitCore junit = new JUnitCore();
    junit.addListener(new HiveClientSuite(report));
    for (Scanner input = new Scanner(System.in); input.hasNextLine(); report.println()) {
      String[] request = input.nextLine().split("\t");
      System.setProperty("metastore.thrift.uris", request[1]);
      System.setProperty("metastore.warehouse.dir", "file:" + request[2]);
      System.setProperty("metastore.warehouse.external.dir", "file:" + request[2]);
      // The tests inspect and delete the trash in the home directory.
      System.setProperty("user.home", new File(request[2]).getParent());
      junit.run(Class.forName(request[0]));
    }
    // Some tests leave threads behind.
    System.exit(0);
  }

  @Override
  public void testStarted(Description test) {
    record("passed", test, "");
  }

  @Override
  public void testFailure(Failure failure) {
    System.err.println(failure.getTestHeader() + ": " + failure.getTrimmedTrace());
    record("failed", failure.getDescription(), failure.getException().toString());
  }

  @Override
  public void testAssumptionFailure(Failure failure) {
    testIgnored(failure.getDescription());
  }

  @Override
  public void testIgnored(Description test) {
    record("ignored", test, "");
  }

  private void record(String outcome, Description test, String message) {
    String name = test.getClassName().replaceAll(".*\\.", "") + "." + test.getMethodName();
    String oneLine = message.replaceAll("\\s+", " ");
    report.println(String.join("\t", outcome, name.replace("[Remote]", ""), oneLine));
  }
}
