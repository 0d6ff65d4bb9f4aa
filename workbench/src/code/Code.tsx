import { Fragment, memo } from "react";
import "./code.css";
import { highlight } from "./highlight";

export const Code = memo(function Code({ code, language }: { code: string; language: string }) {
  return (
    <pre className="code" tabIndex={0}>
      <code>
        {highlight(code, language).map((line, index) => (
          <Fragment key={index}>
            {index > 0 && "\n"}
            {line}
          </Fragment>
        ))}
      </code>
    </pre>
  );
});
