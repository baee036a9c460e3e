import { Plus, X } from "lucide-react";
import type { ComponentProps } from "react";
import { useRights } from "@/api/caller";
import { t } from "@/lib/language";
import { Button, IconButton } from "@/ui/Button";
import { Field, VERBATIM } from "@/ui/fields";
import { BLANK, type CredentialValues, type Way, wayLabel } from "./credentials";

const MOST_CREDENTIALS = 10;

interface CredentialFieldsProps {
  values: CredentialValues;
  onChange: (changes: Partial<CredentialValues>) => void;
  ways: Way[];
  required?: boolean;
}

export function CredentialFields({ values, onChange, ways, required }: CredentialFieldsProps) {
  const { way } = values;
  const isUsed = required || !!values.secret.trim();
  const text = (
    name: Exclude<keyof CredentialValues, "way">,
    label: string,
    { hint, ...rest }: ComponentProps<"input"> & { hint?: string } = {},
  ) => (
    <Field label={label} hint={hint}>
      {(control) => (
        <input
          {...control}
          {...rest}
          autoComplete="off"
          {...VERBATIM}
          value={values[name]}
          onChange={(event) => onChange({ [name]: event.target.value })}
        />
      )}
    </Field>
  );
  return (
    <>
      <div className="columns">
        {text("secret", t("Secret's name", "시크릿 이름"), {
          required,
          placeholder: required ? "" : t("None", "없음"),
        })}
        <Field label={t("Sent as", "보내는 방식")}>
          {(control) => (
            <select
              {...control}
              value={way}
              onChange={(event) => onChange({ way: event.target.value as Way })}
            >
              {[...new Set([...ways, way])].map((each) => (
                <option key={each} value={each}>
                  {wayLabel(each)}
                </option>
              ))}
            </select>
          )}
        </Field>
      </div>
      {way === "header" && (
        <div className="columns">
          {text("place", t("Header", "헤더"), { required: isUsed, placeholder: "X-Api-Key" })}
          {text("prefix", t("Text before the secret", "시크릿 앞에 붙일 말"))}
        </div>
      )}
      {(way === "query" || way === "parameter") &&
        text("place", t("Parameter", "매개변수"), { required: isUsed, placeholder: "api_key" })}
      {way === "oauth" && (
        <>
          <div className="columns">
            {text("clientId", t("Client id", "클라이언트 ID"), { required: true })}
            {text("tokenUrl", t("Token URL", "토큰 URL"), {
              required: !ways.includes("key"),
              hint: ways.includes("key")
                ? t("If empty, the document's.", "비우면 문서의 값을 씁니다.")
                : "",
            })}
          </div>
          <div className="columns">
            {text("scopes", t("Scopes", "범위(scope)"), {
              hint: t("With spaces between them.", "공백으로 구분합니다."),
            })}
            {text("audience", t("Audience", "대상(audience)"), {
              hint: t("If the provider needs one.", "제공자가 요구할 때만 입력합니다."),
            })}
          </div>
        </>
      )}
      <SecretHint name={values.secret.trim()} />
    </>
  );
}

function SecretHint({ name }: { name: string }) {
  const { company } = useRights().caller;
  const shown = /^[\w-]{1,100}$/.test(name) ? name : "NAME";
  const file = `${company}.${shown}`;
  const variable = `HIVE_SECRET_${shown.toUpperCase().replaceAll("-", "_")}`;
  return (
    <p className="hint text">
      {t(
        `Give the name, never the value. Whoever runs Hive puts the value in the file ${file} in HIVE_SECRETS_DIR (by default .hive/secrets)`,
        `값이 아니라 이름을 입력해 주세요. 값은 Hive 운영자가 HIVE_SECRETS_DIR(기본값 .hive/secrets)의 ${file} 파일`,
      )}
      {company === "default"
        ? t(`, or in the variable ${variable}.`, `이나 ${variable} 환경 변수에 넣습니다.`)
        : t(".", "에 넣습니다.")}
    </p>
  );
}

interface CredentialListProps {
  list: CredentialValues[];
  onChange: (list: CredentialValues[]) => void;
  ways: Way[];
}

/** A source's credentials. Some APIs need several at once. */
export function CredentialList({ list, onChange, ways }: CredentialListProps) {
  return (
    <>
      {list.map((values, index) => {
        const name = t(`Credential ${index + 1}`, `인증 정보 ${index + 1}`);
        return (
          <fieldset key={name} className="tools-credential" aria-label={name}>
            <CredentialFields
              required
              values={values}
              ways={ways}
              onChange={(changes) => onChange(list.with(index, { ...values, ...changes }))}
            />
            <IconButton
              small
              icon={X}
              label={t(`Remove credential ${index + 1}`, `인증 정보 ${index + 1} 제거`)}
              onClick={() => onChange(list.toSpliced(index, 1))}
            />
          </fieldset>
        );
      })}
      {list.length < MOST_CREDENTIALS && (
        <div>
          <Button small icon={Plus} onClick={() => onChange([...list, BLANK])}>
            {t("Add a credential", "인증 정보 추가")}
          </Button>
        </div>
      )}
    </>
  );
}
