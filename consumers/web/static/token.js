// The server's token. Loading this takes it out of the address, so that a copied link does not give it away.
// The server's cookie lets a page read. To change something it needs the token itself, which is kept in
// storage that belongs to this port alone: a browser sends a cookie to every port of the host.

const address = new URL(location);
if (address.searchParams.has("token")) {
  const token = address.searchParams.get("token");
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
  localStorage.setItem("token", token);
}

export const storedToken = () => localStorage.getItem("token") ?? "";
