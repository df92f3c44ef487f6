import { type ReactNode, useEffect, useState } from "react";
import { messageOf } from "../../../protocol/refusal.ts";
import { useDialogue } from "../chat/context.ts";
import { download } from "../parts/download.ts";
import { Icon } from "../parts/icon.tsx";
import { baseName } from "../parts/words.ts";

/** Not SVG: opened in a tab from a blob, its scripts would be this origin's. */
const IMAGE = /\.(png|jpe?g|gif|webp)$/i;

export function Attachments({ message, files }: { message: number; files: string[] }): ReactNode {
  if (files.length === 0) return null;
  return (
    <div className="attachments">
      {files.map((file, position) => (
        <Attachment key={file} name={baseName(file)} message={message} position={position} />
      ))}
    </div>
  );
}

/** An `img` can send no token, so the bytes are fetched. */
function Attachment({ name, message, position }: { name: string; message: number; position: number }): ReactNode {
  const dialogue = useDialogue();
  const { server, id } = dialogue.connection;
  const [image, setImage] = useState<string | null>(null);
  const [large, setLarge] = useState(false);

  useEffect(() => {
    if (!IMAGE.test(name)) return;
    const address = server.attachment(id, message, position).then(URL.createObjectURL, () => null);
    void address.then(setImage);
    return () => void address.then((url) => url && URL.revokeObjectURL(url));
  }, [server, id, name, message, position]);

  if (image) {
    return (
      <button type="button" className="picture" aria-expanded={large} title={name} onClick={() => setLarge(!large)}>
        <img src={image} alt={name} onError={() => setImage(null)} />
      </button>
    );
  }
  const save = (): Promise<void> =>
    server.attachment(id, message, position).then(
      (content) => download(name, content),
      (error) => dialogue.report(messageOf(error)),
    );
  return (
    <button type="button" className="file" title={`Save ${name}`} onClick={save}>
      <Icon name="clip" />
      <span>{name}</span>
    </button>
  );
}
