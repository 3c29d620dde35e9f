// Data that a file of HTML carries as text.

/**
 * @param {string} base64
 * @param {CompressionFormat} format
 */
export function expand(base64, format) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Response(bytes).body?.pipeThrough(new DecompressionStream(format)));
}
