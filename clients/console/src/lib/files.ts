import { t } from "./language";

const MOST_MEGABYTES = 32;
/** Office files and archives, HWP, PDF and rich text. Some of them would decode as text. */
const OTHER_FORMATS = ["PK\x03\x04", "\xd0\xcf\x11\xe0", "%PDF-", "{\\rtf"];

/** The file may be text, but only a person can tell in which encoding. */
export class UnknownEncoding extends Error {}

/**
 * A file's text, with a plain newline at each line's end. It must be UTF-8, or UTF-16 with its
 * mark, unless `encoding` names another. An error's message gives the cause and the cure.
 */
export async function readText(file: File, encoding = "utf-8"): Promise<string> {
  const bytes = await readBytes(file);
  const start = String.fromCharCode(...bytes.subarray(0, 5));
  const marked = { "\xff\xfe": "utf-16le", "\xfe\xff": "utf-16be" }[start.slice(0, 2)];
  if (OTHER_FORMATS.some((each) => start.startsWith(each))) throw notText();
  const text = decode(bytes, marked ?? encoding);
  if (text === undefined ? marked || bytes.includes(0) : text.includes("\0")) throw notText();
  if (text === undefined) {
    throw new UnknownEncoding(
      t(
        "This file is not in UTF-8. Save it again with the encoding UTF-8.",
        "UTF-8 파일이 아닙니다. 인코딩을 UTF-8로 바꿔 다시 저장해 주세요.",
      ),
    );
  }
  // Files joined end to end have a byte-order mark at each seam.
  const plain = text.replace(/\r\r?\n|\r/g, "\n").replace(/^\ufeff+/gm, "");
  if (!plain.trim()) throw new Error(t("This file is empty.", "빈 파일입니다."));
  return plain;
}

async function readBytes(file: File): Promise<Uint8Array> {
  if (file.size > MOST_MEGABYTES * 2 ** 20) {
    throw new Error(
      t(
        `This file is larger than ${MOST_MEGABYTES} MB. Use the hive command for it.`,
        `파일이 ${MOST_MEGABYTES}MB보다 큽니다. hive 명령을 사용해 주세요.`,
      ),
    );
  }
  try {
    return new Uint8Array(await file.arrayBuffer());
  } catch {
    throw new Error(
      t(
        "This can't be opened. It may be a folder, or have changed since you chose it.",
        "열 수 없습니다. 폴더이거나, 선택한 뒤에 바뀐 파일일 수 있습니다.",
      ),
    );
  }
}

function decode(bytes: Uint8Array, encoding: string): string | undefined {
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

function notText(): Error {
  return new Error(
    t(
      "This is not a plain text file. Save it as text with the encoding UTF-8.",
      "일반 텍스트 파일이 아닙니다. UTF-8 인코딩의 텍스트로 저장해 주세요.",
    ),
  );
}
