import { Fragment, memo } from "react";
import { LongText } from "../ui/LongText";
import "./code.css";
import { highlight, HIGHLIGHT_CHARS } from "./highlight";

export const Code = memo(function Code({ code, language }: { code: string; language: string }) {
  return (
    <pre className="code" tabIndex={0}>
      <code>
        {code.length > HIGHLIGHT_CHARS ? (
          <LongText text={code} />
        ) : (
          highlight(code, language).map((line, index) => (
            <Fragment key={index}>
              {index > 0 && "\n"}
              {line}
            </Fragment>
          ))
        )}
      </code>
    </pre>
  );
});
