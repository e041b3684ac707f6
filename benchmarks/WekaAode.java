import java.io.*;
import java.nio.file.*;
import weka.classifiers.bayes.AODE;
import weka.core.*;

/**
 * Runs Weka's AODE on request, with the data in memory and the compiler warm.
 *
 * <p>Arguments: a file of one byte for each cell with the class last, its columns, their values and
 * the classes. Each line of input, "fit" or a number of rows to predict, is answered by
 * the posterior of the last row predicted, which after a fit is the first.
 */
public class WekaAode {
  public static void main(String[] arguments) throws Exception {
    byte[] cells = Files.readAllBytes(Path.of(arguments[0]));
    int width = Integer.parseInt(arguments[1]) + 1;
    FastVector attributes = new FastVector();
    for (int j = 0; j < width; j++) {
      FastVector values = new FastVector();
      int levels = Integer.parseInt(arguments[j + 1 < width ? 2 : 3]);
      for (int v = 0; v < levels; v++) values.addElement("v" + v);
      attributes.addElement(new Attribute("x" + j, values));
    }
    Instances rows = new Instances("rows", attributes, cells.length / width);
    rows.setClassIndex(width - 1);
    for (int first = 0; first < cells.length; first += width) {
      double[] row = new double[width];
      for (int j = 0; j < width; j++) row[j] = cells[first + j];
      rows.add(new Instance(1, row));
    }

    AODE model = new AODE();
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
    for (String request; (request = requests.readLine()) != null; ) {
      if (request.equals("fit")) model.buildClassifier(rows);
      double[] posterior = null;
      int n = request.equals("fit") ? 1 : Integer.parseInt(request);
      for (int i = 0; i < n; i++) posterior = model.distributionForInstance(rows.instance(i));
      System.out.println(java.util.Arrays.toString(posterior));
    }
  }
}
