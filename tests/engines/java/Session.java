import java.io.PrintStream;
import java.util.List;
import java.util.Scanner;
import java.util.stream.Collectors;

/**
 * The statement loop that harness/session.py drives. A request is a row limit, a space, a statement
 * and a NUL. A reply is one line of JSON with "rows" or "error".
 */
abstract class Session {
  private final PrintStream replies = System.out;

  Session() {
    // Engines print to standard output, which belongs to the replies.
    System.setOut(System.err);
  }

  abstract List<List<Object>> run(String statement, int maxRows) throws Exception;

  final void serve() {
    Scanner requests = new Scanner(System.in, "UTF-8").useDelimiter("\0");
    while (requests.hasNext()) {
      String[] request = requests.next().split(" ", 2);
      try {
        replies.println("{\"rows\":" + json(run(request[1], Integer.parseInt(request[0]))) + "}");
      } catch (Throwable error) {
        error.printStackTrace();
        replies.println("{\"error\":" + json(causes(error)) + "}");
      }
      replies.flush();
    }
    System.exit(0);
  }

  private static String causes(Throwable error) {
    return error.getCause() == null ? error.toString() : error + "\n" + causes(error.getCause());
  }

  private static String json(Object value) {
    if (value == null) {
      return "null";
    }
    if (value instanceof List) {
      return ((List<?>) value).stream().map(Session::json).collect(Collectors.joining(",", "[", "]"));
    }
    StringBuilder text = new StringBuilder("\"");
    for (char c : value.toString().toCharArray()) {
      boolean plain = c >= ' ' && c <= '~' && c != '"' && c != '\\';
      text.append(plain ? String.valueOf(c) : String.format("\\u%04x", (int) c));
    }
    return text.append('"').toString();
  }
}
