// Requests to the server. URLs are relative, since the page's own path holds its key.

export class Refused extends Error {
  constructor(message, isConflict = false) {
    super(message);
    this.isConflict = isConflict;
  }
}

export async function request(path, body) {
  const headers = { "Content-Type": "application/json" };
  const options = body && { method: "POST", headers, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Refused("The server does not answer. Start `auricle review` again, and open its link.");
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  const message = answer.error?.message ?? `The server refused that (${response.status}).`;
  throw new Refused(message, response.status === 409);
}

export const ask = async (path, body) => (await request(path, body)).json();
