import java.net.URI;

public class UseUrlConnection {
  public static void main(String[] args) throws Exception {
    var connection = URI.create(System.getenv("API_URL")).toURL().openConnection();
    connection.setRequestProperty("Authorization", "Bearer " + System.getenv("ACME_API_KEY"));
    var body = new String(connection.getInputStream().readAllBytes());
    System.out.println(connection.getHeaderFields() + " " + body);
  }
}
