import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.io.StringReader;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.apache.hive.beeline.BeeLine;
import org.supercsv.io.CsvListReader;
import org.supercsv.prefs.CsvPreference;

/** Types each statement into beeline, and reads back what beeline prints. */
public class BeelineSession extends Session {
  private final BeeLine beeline = new BeeLine();

  public static void main(String[] arguments) throws Exception {
    System.setProperty("disable.quoting.for.sv", "false");
    BeelineSession session = new BeelineSession();
    session.type("!set silent true");
    session.type("!set showHeader false");
    session.type("!set outputformat csv2");
    session.type("!connect " + arguments[0] + " tester none");
    session.serve();
  }

  private String type(String line) throws Exception {
    ByteArrayOutputStream output = new ByteArrayOutputStream();
    ByteArrayOutputStream errors = new ByteArrayOutputStream();
    beeline.setOutputStream(new PrintStream(output, true, "UTF-8"));
    beeline.setErrorStream(new PrintStream(errors, true, "UTF-8"));
    if (beeline.runCommands(new String[] {line}) != 1) {
      throw new SQLException(errors.toString("UTF-8"));
    }
    return output.toString("UTF-8");
  }

  @Override
  List<List<Object>> run(String statement, int maxRows) throws Exception {
    StringReader printed = new StringReader(type(statement + ";"));
    CsvListReader csv = new CsvListReader(printed, CsvPreference.STANDARD_PREFERENCE);
    List<List<Object>> rows = new ArrayList<>();
    for (List<String> row = csv.read(); row != null && rows.size() < maxRows; row = csv.read()) {
      rows.add(new ArrayList<>(row));
    }
    return rows;
  }
}
