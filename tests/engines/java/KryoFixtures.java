import java.io.Serializable;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.commons.codec.binary.Hex;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.ql.exec.ColumnInfo;
import org.apache.hadoop.hive.ql.exec.SerializationUtilities;
import org.apache.hadoop.hive.ql.optimizer.ConstantPropagateProcFactory;
import org.apache.hadoop.hive.ql.optimizer.ppr.PartitionPruner;
import org.apache.hadoop.hive.ql.parse.ASTNode;
import org.apache.hadoop.hive.ql.parse.ParseDriver;
import org.apache.hadoop.hive.ql.parse.RowResolver;
import org.apache.hadoop.hive.ql.plan.ExprNodeConstantDesc;
import org.apache.hadoop.hive.ql.plan.ExprNodeDesc;
import org.apache.hadoop.hive.ql.plan.ExprNodeGenericFuncDesc;
import org.apache.hadoop.hive.ql.session.SessionState;
import org.apache.hadoop.hive.serde2.typeinfo.PrimitiveTypeInfo;
import org.apache.hadoop.hive.serde2.typeinfo.TypeInfoFactory;

/** Prints, for each expression, the partitions that Hive keeps and the bytes that Hive sends. */
public class KryoFixtures {
  private static final String PARSE = "org.apache.hadoop.hive.ql.parse.";
  private static final boolean HIVE_4 = Boolean.getBoolean("hive4");

  public static void main(String[] arguments) throws Exception {
    SessionState.setCurrentSessionState(new SessionState(new HiveConf()));
    List<String> table = Files.readAllLines(Paths.get(arguments[0]));
    List<String> partitions = table.subList(1, table.size());
    List<String> keys = new ArrayList<>();
    List<PrimitiveTypeInfo> types = new ArrayList<>();
    RowResolver columns = new RowResolver();
    for (String key : table.get(0).split(" ")) {
      String name = key.split(":")[0];
      PrimitiveTypeInfo type = TypeInfoFactory.getPrimitiveTypeInfo(key.split(":")[1]);
      keys.add(name);
      types.add(type);
      columns.put("t", name, new ColumnInfo(name, type, "t", true));
    }
    for (String sql : Files.readAllLines(Paths.get(arguments[1]))) {
      ExprNodeGenericFuncDesc expression = (ExprNodeGenericFuncDesc) fold(compile(sql, columns));
      String bytes = Hex.encodeHexString(serialize(expression));
      List<String> kept = new ArrayList<>(partitions);
      PartitionPruner.prunePartitionNames(
          keys, types, expression, "__HIVE_DEFAULT_PARTITION__", kept);
      StringBuilder marks = new StringBuilder();
      partitions.forEach(name -> marks.append(kept.contains(name) ? 'x' : '.'));
      System.out.println(sql + "\t" + marks + "\t" + bytes);
    }
  }

  /** Evaluates casts and signs of constants, as Hive's optimiser does before it prunes. */
  private static ExprNodeDesc fold(ExprNodeDesc node) {
    if (!(node instanceof ExprNodeGenericFuncDesc)) {
      return node;
    }
    node.getChildren().replaceAll(KryoFixtures::fold);
    if (!node.getChildren().stream().allMatch(ExprNodeConstantDesc.class::isInstance)) {
      return node;
    }
    ExprNodeDesc folded = ConstantPropagateProcFactory.foldExpr((ExprNodeGenericFuncDesc) node);
    return folded == null ? node : folded;
  }

  // Hive 4 renamed both of the methods below, so they are found by reflection.

  private static ExprNodeGenericFuncDesc compile(String sql, RowResolver columns) throws Exception {
    ASTNode tree = new ParseDriver().parseExpression(sql);
    String checker = HIVE_4 ? "type.ExprNodeTypeCheck" : "TypeCheckProcFactory";
    Class<?> context = Class.forName(PARSE + (HIVE_4 ? "type." : "") + "TypeCheckCtx");
    Object nodes =
        Class.forName(PARSE + checker)
            .getMethod("genExprNode", ASTNode.class, context)
            .invoke(null, tree, context.getConstructor(RowResolver.class).newInstance(columns));
    return (ExprNodeGenericFuncDesc) ((Map<?, ?>) nodes).get(tree);
  }

  private static byte[] serialize(ExprNodeGenericFuncDesc expression) throws Exception {
    Class<?> utilities = SerializationUtilities.class;
    Method serialize =
        HIVE_4
            ? utilities.getMethod("serializeObjectWithTypeInformation", Serializable.class)
            : utilities.getMethod("serializeExpressionToKryo", ExprNodeGenericFuncDesc.class);
    return (byte[]) serialize.invoke(null, expression);
  }
}
